"""A codebook is applied to the synthetic survey, and follows edits of the file and of the project."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from planted import FIRST_FOUR, corpus, records, write_jsonl

import topicflow
from topicflow.coding.audit.coded import read_coding
from topicflow.errors import ApprovalError, ConfigError
from topicflow.models import model_class

pytestmark = pytest.mark.download

DATA = Path(__file__).parents[2] / "data"
CODEBOOK = pd.read_csv(DATA / "survey-codebook.csv")
ANSWERS = {
    "two": ("The driver was rude, and the tickets are far too expensive.", {"Drivers", "Fares"}),
    "one": ("The floor was covered in litter.", {"Cleanliness"}),
    "none": ("My aunt grows tomatoes in Portugal.", set()),
}


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coded")
    texts = topicflow.ingest(DATA / "survey.csv")["text"][:360]
    rows = [{"id": f"r{row}", "text": text} for row, text in enumerate(texts)]
    rows += [{"id": key, "text": text} for key, (text, _) in ANSWERS.items()]
    parents = ["Staff" if name in ("Drivers", "Customer service") else "" for name in CODEBOOK["name"]]
    CODEBOOK.assign(parent=parents).to_csv(folder / "codes.csv", index=False)
    return topicflow.run(rows, folder / "project", codebook=folder / "codes.csv", segment=False)


@pytest.fixture
def copy(coded, tmp_path):
    return topicflow.load(shutil.copytree(coded.path, tmp_path / "project"))


def codes_of(project, document):
    mentions = project.table("mentions")
    names = mentions["topic_name"][mentions["id"] == document]
    return {name for name in names if not name.endswith("(suggested)")}


def ids(project):
    return dict(zip(project.topics["name"], project.topics["topic"], strict=True))


def suggestion_about(project, word):
    topics = project.topics[project.topics["name"].str.endswith("(suggested)")]
    return next(row.topic for row in topics.itertuples() if word in " ".join(row.keywords))


def test_texts_get_every_code_that_they_mention_and_no_other(coded):
    assert [ids(coded)[name] for name in CODEBOOK["name"]] == list(range(len(CODEBOOK)))
    assert {key: codes_of(coded, key) for key in ANSWERS} == {key: codes for key, (_, codes) in ANSWERS.items()}
    assert "Uncoded" not in set(coded.table("mentions")["topic_name"])


def test_a_text_with_a_code_has_one_as_its_main_topic_in_run_and_assign(coded):
    mentions = coded.table("mentions")
    main = coded.documents.set_index("id")["topic_name"]
    assert main[mentions["id"][mentions["topic_name"].isin(CODEBOOK["name"])]].isin(CODEBOOK["name"]).all()
    assigned = coded.assign([text for text, _ in ANSWERS.values()])
    assert list(assigned["topic_name"]) == list(main[list(ANSWERS)])


def test_a_mixed_code_is_to_be_reworded_and_not_split(coded):
    mixed = coded.topics["name"][coded.topics["mixed"]]
    page = (coded.path / "report.html").read_text("utf-8")
    assert mixed.isin(CODEBOOK["name"]).any()
    assert "reword the code" in page


def test_parents_are_themes(coded):
    themes = coded.table("topics", level="theme").set_index("theme")["name"]
    in_staff = coded.topics["theme"].map(themes) == "Staff"
    assert set(coded.topics["name"][in_staff]) == {"Drivers", "Customer service"}
    assert 'href="#themes"' in (coded.path / "report.html").read_text("utf-8")


def test_recoding_keeps_ids_moves_and_an_accepted_suggestion(copy, tmp_path):
    stops = suggestion_about(copy, "shelter")
    copy.edit(accept=stops, move={"none": ids(copy)["App"]})
    before = ids(copy)
    accepted = next(name for name, topic in before.items() if topic == stops)
    assert "suggested" not in accepted

    changed = CODEBOOK[CODEBOOK["name"] != "Crowding"].replace({"name": {"Fares": "Prices"}})[::-1].copy()
    changed.loc[changed["name"] == "App", "description"] = "The app on the phone"
    changed.loc[99] = ["Weather", "Snow, ice and storms"]
    changed.to_csv(tmp_path / "changed.csv", index=False)
    copy.refresh(codebook=tmp_path / "changed.csv")

    after = ids(copy)
    assert all(after[name] == before[name] for name in ("Drivers", "App", "Uncoded", accepted))
    assert after["Prices"] == before["Fares"]
    assert after["Weather"] > max(before.values())
    assert before["Crowding"] not in after.values()
    assert copy.topics.set_index("name")["description"]["App"] == "The app on the phone"
    assert codes_of(copy, "two") == {"Drivers", "Prices"}
    assert codes_of(copy, "none") == {"App"}


def test_a_refresh_reads_the_codebook_only_once_it_is_approved(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path / "another-user"))
    with pytest.raises(ApprovalError, match=r"codes\.csv"):
        copy.refresh()
    monkeypatch.setattr("topicflow.pipeline.codebook.read_codebook", pytest.fail)
    assert copy.refresh([{"id": "new", "text": "The bus was late."}])["added"] == 1


def test_only_a_suggestion_can_be_accepted(copy):
    with pytest.raises(ConfigError, match="'Punctuality', is no suggested code"):
        copy.edit(accept=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"topics": 5}, "Leave out --topics"),
        ({"model": "lda"}, "cannot apply a codebook"),
        ({"from_column": "area"}, "Give one of them"),
    ],
)
def test_settings_that_contradict_a_codebook_are_refused(arguments, message):
    with pytest.raises(ConfigError, match=message):
        topicflow.run(DATA / "survey.csv", codebook=DATA / "survey-codebook.csv", **arguments)


@pytest.mark.parametrize("n_subjects", [2, 4])
def test_bare_names_code_a_corpus_whose_few_words_are_all_about_them(n_subjects):
    texts, labels = corpus(20, FIRST_FOUR[:n_subjects])
    guides = [{"name": name} for name in [*FIRST_FOUR[:n_subjects], "medicine"]]
    model = model_class("codebook")(guides=guides).fit(texts)
    assert [model.supplied_names[topic] for topic in model.predict(texts)] == labels


def test_a_codebook_among_the_input_is_no_input_and_is_followed_by_a_plain_refresh(tmp_path, cli):
    folder = tmp_path / "survey"
    folder.mkdir()
    write_jsonl(folder / "answers.jsonl", records(corpus(6)[0]))
    (folder / "codes.csv").write_text("name,description\nFootball,Goals and players\nOther,Anything else\n")
    assert cli("run", folder, "-o", tmp_path / "out", "--codebook", folder / "codes.csv", "--no-segment").status == 0
    documents = cli("export", tmp_path / "out", "documents").rows
    assert [row["topic_name"] for row in documents[1::4]] == ["Football"] * 6
    assert len(documents) == 24
    assert "Uncoded" not in {row["topic_name"] for row in documents}

    with (folder / "codes.csv").open("a") as file:
        file.write("Space,Planets and telescopes\n")
    assert "coded again" in cli("refresh", tmp_path / "out").err
    assert [row["topic_name"] for row in cli("export", tmp_path / "out", "documents").rows[2::4]] == ["Space"] * 6
    # With no parents there are no themes to show.
    assert 'href="#themes"' not in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_a_new_subject_is_suggested_and_takes_no_text_from_a_code(copy):
    before = copy.table("mentions").query("topic < 8")[["id", "topic"]]
    summary = copy.refresh(records(corpus(30, ["astronomy"])[0], "new"))
    born = [change["topic"] for change in summary["changes"] if change["change"] == "born"]
    assert born
    assert copy.topics.set_index("topic")["name"][born].str.endswith("(suggested)").all()
    after = copy.table("mentions").query("topic < 8 and not id.str.startswith('new')")[["id", "topic"]]
    assert after.values.tolist() == before.values.tolist()


def test_learned_moves_code_like_texts(copy):
    documents = copy.table("documents", with_text=True)
    stops = documents[documents["text"].str.fullmatch(r"[^,.]*shelter[^,.]*\.?")].drop_duplicates("text")
    moved, others = stops["id"][::2], stops["id"][1::2]
    assert not any("App" in codes_of(copy, document) for document in others)
    copy.edit(move=dict.fromkeys(moved, ids(copy)["App"]), learn=True)
    assert sum("App" in codes_of(copy, document) for document in others) > len(others) / 2


def test_corrections_teach_through_texts_with_several_codes_and_last_until_erased(copy, tmp_path):
    faults = ["has no roof", "is falling apart", "leaks", "has broken glass", "is too small", "lets the rain in"]
    texts = [f"The driver was rude, the fares are too high, and the shelter {fault}." for fault in faults]
    texts.append("The shelter has no roof and lets the rain in.")
    copy.refresh([{"id": f"s{row}", "text": text} for row, text in enumerate(texts)])
    moves = {f"s{row}": ids(copy)["Cleanliness"] for row in range(len(faults))}
    assert not codes_of(copy, "s6")
    copy.edit(move=moves, learn=True)
    assert codes_of(copy, "s6") == {"Cleanliness"}
    assert codes_of(copy, "none") == set()

    CODEBOOK[::-1].to_csv(tmp_path / "reversed.csv", index=False)
    copy.refresh(codebook=tmp_path / "reversed.csv")
    assert codes_of(copy, "s6") == {"Cleanliness"}
    like_text = ["The shelter leaks and has no roof."]
    assert list(copy.assign(like_text)["topic_name"]) == ["Cleanliness"]
    copy.edit(forget=list(moves))
    assert list(copy.assign(like_text)["topic_name"]) != ["Cleanliness"]


def test_the_topics_of_a_run_with_no_codebook_are_not_named_as_uncoded_or_suggested(copy):
    rows = copy.table("documents", with_text=True)[["id", "text"]]
    project = topicflow.run(rows, copy.path, segment=False, model="nmf", topics=9)
    assert not [name for name in project.topics["name"] if name == "Uncoded" or name.endswith("(suggested)")]


def test_a_corrected_mention_leaves_the_others_and_holds_through_a_refit(copy, tmp_path):
    code = ids(copy)
    mentions = copy.mentions.query("id == 'two' and topic_name in ('Drivers', 'Fares')")
    mentions.assign(topic_name=["Cleanliness", "Fares"], checked="x").to_csv(tmp_path / "mentions.csv")
    summary = copy.import_edits(tmp_path / "mentions.csv")
    moved = summary["movements"][0]
    assert (summary["moved_mentions"], moved["from"], moved["to"]) == (1, code["Drivers"], code["Cleanliness"])
    assert moved["samples"][0]["text"].startswith("The driver was rude")
    assert not copy.import_edits(tmp_path / "mentions.csv")["changed"]

    # An audit judges the model, and so the coding as it was.
    assert read_coding(copy._tables()).codes["two"] == {code["Drivers"], code["Fares"]}

    copy.move(copy.mentions.query("id == 'one'"), code["Uncoded"])
    copy.learn()
    copy.refresh(refit=True, codebook=DATA / "survey-codebook.csv")
    assert (codes_of(copy, "two"), codes_of(copy, "one")) == ({"Cleanliness", "Fares"}, set())
    assert copy.documents.set_index("id")["topic_name"]["two"] in codes_of(copy, "two")
    assert "lessons" in copy._manifest.tables

"""What is made to be passed on: the report, the workbook, topics.csv, the digest and prompts."""

import json
import shutil

import openpyxl
import pytest
from planted import corpus

import topicflow
from topicflow.exports.sharing import plain_categories

TEXTS = corpus(15)[0]
PRIVATE = ["zorblatt", "quuxmail", "4111 1111", "7946", "hunter2", "5550143", "078-05", "private-folder"]
LEXICAL = {"model.name": "nmf", "model.topics": 4, "segment.enabled": False}


def rows():
    for number, text in enumerate(TEXTS):
        yield {
            "id": f"zorblatt{number}@quuxmail.org" if number % 2 else f"r{number}",
            "text": f"{text} Order 1234567890 of 2024-03-04: zorblatt@quuxmail.org, ftp://me:hunter2@host. "
            + "So " * (number % 20)
            + "call 020 7946 0123 or use 4111 1111 1111 1111. " * 4,
            "channel": ["web", "chat"][number % 2],
            "sender": ["Ann Lee", "Bo Ek"][number % 2],
            "about": f"Mrs Plugh{number} cannot pay" if number % 6 == 0 else ["billing", "delivery"][number % 2],
            "phone": 2025550143,
            "extra": {"id": "078-05-1120"},
            "for zorblatt@quuxmail.org": ["yes", "no"][number % 2],
        }


@pytest.fixture(scope="module")
def uncleaned(tmp_path_factory):
    settings = LEXICAL | {"clean.enabled": False, "text.stop_words": ["Xyzzy"]}
    settings |= {"report.title": "Topics of /home/private-folder/in.csv"}
    return topicflow.run(list(rows()), tmp_path_factory.mktemp("shared") / "project", settings=settings)


@pytest.fixture
def copy(uncleaned, tmp_path):
    return topicflow.load(shutil.copytree(uncleaned.path, tmp_path / "project"))


def shared_files(project, folder):
    project.export("workbook", folder / "all.xlsx")
    book = openpyxl.load_workbook(folder / "all.xlsx")
    files = {name: (project.path / name).read_text("utf-8") for name in ("report.html", "topics.csv")}
    return files | {"workbook": " ".join(str(value) for sheet in book for row in sheet.values for value in row)}


def leaks(files, secrets):
    # The charts' library has every short run of digits.
    own = {name: "\n".join(line for line in text.splitlines() if "plotly" not in line) for name, text in files.items()}
    return [(name, secret) for name, text in own.items() for secret in secrets if secret.lower() in text.lower()]


def test_shared_files_are_masked_even_with_cleaning_off(uncleaned, tmp_path):
    files = shared_files(uncleaned, tmp_path)
    assert leaks(files, PRIVATE) == []
    assert all("Order 1234567890 of 2024-03-04" in text for text in files.values())
    assert uncleaned.table("documents", with_text=True).text.tolist() == [row["text"] for row in rows()]


def test_exported_topics_quote_no_personal_data(uncleaned, tmp_path):
    uncleaned.export("topics", tmp_path / "topics.csv")
    exported = (tmp_path / "topics.csv").read_text("utf-8")
    assert "Order 1234567890" in exported
    assert leaks({"export": exported}, ["zorblatt@", "4111 1111", "7946 0123", "me:hunter2"]) == []


def test_prompts_are_masked_even_with_cleaning_off(copy, server):
    language_model = {f"llm.{key}": value for key, value in server.settings.items()}
    copy.refresh([], settings={"describe.names": "llm", "score.extra": ["ctc-rating"]} | language_model)
    assert server.bodies
    assert leaks({"prompts": json.dumps(server.bodies)}, PRIVATE) == []


def test_a_digest_is_masked(copy, tmp_path):
    copy.edit(new_topic="Ask zorblatt@quuxmail.org", documents=["r0", "r2"], exact=True)
    copy.export("digest", tmp_path / "digest.md")
    digest = (tmp_path / "digest.md").read_text("utf-8")
    assert "Order 1234567890" in digest
    assert leaks({"digest": digest}, PRIVATE) == []


def test_without_text_only_plain_categories_are_shared(copy, tmp_path):
    copy.refresh([], settings={"report.text": False})
    files = shared_files(copy, tmp_path)
    assert leaks(files, [*PRIVATE, "Plugh", "Ann Lee", "Xyzzy", *(text[:30] for text in TEXTS)]) == []
    for name in ("report.html", "workbook"):
        assert all(value in files[name] for value in ("channel", "chat", "delivery", "(other)", "r2"))


def test_clean_mask_covers_a_transcript_s_speakers(tmp_path):
    for number, text in enumerate(TEXTS[::3]):
        cue = f"00:00:00.000 --> 00:00:09.000\n<v +44 20 7946 0123>{text}\n"
        (tmp_path / f"{number}.vtt").write_text(f"WEBVTT\n\n{cue}", "utf-8")
    project = topicflow.run(tmp_path / "*.vtt", settings=LEXICAL | {"clean.mask": True})
    assert list(project.table("segments").speakers[0]) == ["+•• •• •••• ••••"]


def test_a_masked_workbook_can_be_edited(copy, tmp_path):
    copy.edit(rename={0: "Mail from zorblatt@quuxmail.org"})
    copy.export("workbook", tmp_path / "all.xlsx")
    before = copy.documents.set_index("id").topic
    wanted = (before["zorblatt1@quuxmail.org"] + 1) % 4
    book = openpyxl.load_workbook(tmp_path / "all.xlsx")
    assert book["documents"]["A3"].value.startswith("doc-")
    book["documents"]["B3"] = wanted
    book.save(tmp_path / "all.xlsx")
    copy.edit(forget=["zorblatt3@quuxmail.org"])
    copy.edit(from_file=tmp_path / "all.xlsx")
    after = copy.documents.set_index("id").topic
    assert after[after != before[after.index]].to_dict() == {"zorblatt1@quuxmail.org": wanted}
    assert copy.topics.name[0] == "Mail from zorblatt@quuxmail.org"


def test_without_text_a_flood_is_not_named_by_its_words(tmp_path):
    notices = [f"Mister Plugh has invoice {number} attached here." for number in range(100, 300)]
    settings = LEXICAL | {"model.topics": 6}
    project = topicflow.run([*corpus()[0], *notices], tmp_path / "project", settings=settings)
    assert "Mister Plugh has invoice attached here" in project.topics.name.tolist()
    project.refresh([], settings={"report.text": False})
    assert leaks(shared_files(project, tmp_path), ["Plugh has invoice"]) == []


@pytest.mark.parametrize(
    ("column", "values", "is_shown"),
    [
        ("region", ["North America", "Bayern"], True),
        ("Customer type", ["Small Business", "Enterprise"], True),
        ("product_name", ["Zorb Pro", "Zorb Mini"], True),
        ("q3", ["very good", "P1"], True),
        ("q4", [1, 5], True),
        ("q6", ["Strongly Agree", "Not Sure"], True),
        ("Country of origin", ["Germany", "Peru"], True),
        ("product_line", ["Zorb Pro", "Zorb Mini"], True),
        ("app", ["iOS", "Android"], True),
        ("team_coach", ["Ann Lee", "Bo Ek"], False),
        ("rating_reason", ["Plugh was rude", "too slow"], False),
        ("feedback", ["rude staff", "too slow"], False),
        ("author", ["ann", "bo"], False),
        ("TeamManager", ["brown", "green"], False),
        ("Bearbeiter", ["Mark Brown", "Will Cook"], False),
        ("q5", ["jsmith", "alee"], False),
        ("region", ["ann@example.org", "bo@example.org"], False),
    ],
)
def test_which_repeated_values_are_plain_categories(column, values, is_shown):
    assert bool(plain_categories(json.dumps({column: value}) for value in values * 10)) == is_shown

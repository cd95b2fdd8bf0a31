"""What is particular to `topicgpt`, with a scripted language model."""

import tomllib

import pytest
from planted import FIRST_FOUR, ToyEncoder, corpus, records, write_jsonl
from scripted import ScriptedChat, http_error, sensible, sensibly, subject_of
from sklearn.metrics import adjusted_mutual_info_score

import topicflow
from topicflow import TopicflowError
from topicflow.models import TopicGPTModel
from topicflow.models.topicgpt.prompts import find_quote

TEXTS, LABELS = corpus()
NAMES = sorted(subject.title() for subject in FIRST_FOUR)


def fit(answer=sensible, **options):
    return TopicGPTModel(llm=ScriptedChat(answer), encoder=ToyEncoder(), **options).fit(TEXTS)


def test_variants_of_a_name_are_merged_and_rare_topics_dropped():
    def untidy(instruction, turns):
        reply = sensible(instruction, turns)
        if "Its broad topic" not in turns[-1]:
            return reply
        if TEXTS[0] in turns[-1]:
            return "Knitting"
        if len(turns[-1]) % 4 == 0:
            return f"{reply} news; Law"
        return reply

    assert sorted(fit(untidy).names_) == NAMES


def test_an_invented_label_or_quote_is_corrected_or_left_out():
    def inventive(instruction, turns):
        is_first_try = not turns[-1].endswith("Answer again.")
        if is_first_try and ("Its topic?" in turns[-1] or "Which words" in turns[-1]):
            return "Made up"
        if any(TEXTS[0] in turn and "Which words" in turn for turn in turns):
            return "Still made up"
        return sensible(instruction, turns)

    model = fit(inventive)
    assert [model.names_[topic].lower() for topic in model.predict(TEXTS)] == LABELS
    assert len(model.quotes_) == len(TEXTS) - 1


def test_a_quote_may_differ_only_in_case_and_spacing():
    assert find_quote('"LATE card."', "My late\n card") == (3, 13)
    with pytest.raises(ValueError, match="not in the text"):
        find_quote("lost card", "My late card")


def test_a_classifier_extends_a_labelled_sample():
    model = fit(label=24)
    assert len(model.labelled_topics_) == 24
    assert adjusted_mutual_info_score(LABELS, model.predict(TEXTS)) == 1


def test_the_models_own_label_stands_even_where_the_classifier_differs():
    def contrary(instruction, turns):
        if "Its topic?" in turns[-1] and TEXTS[0] in turns[-1]:
            return "Banking"
        return sensible(instruction, turns)

    model = fit(contrary)
    [topic] = model.predict(TEXTS[:1])
    assert subject_of(TEXTS[0]) == "cooking"
    assert model.names_[topic] == "Banking"


def test_seeds_and_instructions_reach_the_model(no_cached_replies):
    model = fit(guides=[{"name": "Music"}], instructions="Prefer hobbies.")
    assert model.names_[0] == "Music"
    requests = model.llm.backend.requests
    about_a_text = [r for r in requests if r.turns[-1].endswith("topic?") and "Text" in r.turns[-1]]
    assert about_a_text
    assert all("Prefer hobbies." in request.instruction for request in about_a_text)


def test_a_model_that_never_answers_is_an_error():
    with pytest.raises(TopicflowError, match="proposed no topic"):
        fit(lambda instruction, turns: "")


@pytest.mark.download
@pytest.mark.slow
def test_propose_then_review_then_run(server, cli, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", records(TEXTS))
    listing = tmp_path / "topics.toml"
    flags = []
    for key, value in server.settings.items():
        flags += ["--set", f"llm.{key}={value}"]
    proposed = cli("propose", source, "-o", listing, "--json", *flags).rows
    assert sorted(row["name"] for row in proposed) == NAMES
    assert not any("Its topic?" in body["messages"][-1]["content"] for body in server.bodies)
    listing.write_text(listing.read_text().replace("Texts about banking", "Money matters"))
    assert len(tomllib.loads(listing.read_text())["model"]["guides"]) == 4
    result = topicflow.run(source, config=listing, settings={"model.options.second_level": True})
    assert result.topics.set_index("name").description["Banking"].startswith("Money matters")
    assert {"Short cooking", "Long cooking"} <= set(result.table("topics", level="subtopic").name)
    quotes = result.table("quotes")
    assert len(quotes) == len(TEXTS)
    for row in quotes.itertuples():
        text = TEXTS[int(row.id.removeprefix("r"))]
        assert text[row.start : row.end] == row.quote


@pytest.mark.download
def test_a_fit_whose_endpoint_died_is_finished_by_the_next_run(server, tmp_path):
    def dying(body):
        is_quote_question = "Which words" in body["messages"][-1]["content"]
        return http_error(404, "gone") if is_quote_question else sensibly(body)

    def run():
        settings = {f"llm.{key}": value for key, value in server.settings.items()}
        settings |= {"model.options.read": 20, "model.options.label": 20}
        return topicflow.run(TEXTS, tmp_path / "project", model="topicgpt", segment=False, settings=settings)

    server.script = dying
    with pytest.raises(TopicflowError, match="got no reply"):
        run()
    assert not (tmp_path / "project/topics.csv").exists()
    server.script = sensibly
    assert len(run().table("quotes")) == 20

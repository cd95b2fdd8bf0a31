"""Topics' names and descriptions from a scripted server, in whole runs."""

import pytest
from planted import corpus, long_document, records
from scripted import completion, http_error, in_turn, sensibly

import topicflow
from topicflow.errors import ConfigError
from topicflow.llm.chat import Chat
from topicflow.llm.headings import Evidence, name_topics
from topicflow.llm.protocol import ChatSettings

pytestmark = [pytest.mark.download, pytest.mark.slow]


def llm_settings(server):
    return {"llm": server.settings, "describe.names": "llm"}


def fails_on_astronomy_and_repeats_one_name(body):
    question = body["messages"][-1]["content"]
    if "Topic name?" not in question:
        return sensibly(body)
    if "planet" in question:
        return completion(None)
    return completion("Things")


def test_names_are_distinct_kept_across_refreshes_and_survive_a_failure(server, project):
    server.script = fails_on_astronomy_and_repeats_one_name
    old_names = dict(enumerate(project.topics.name))
    project.refresh([], settings=llm_settings(server))
    names = project.topics.name.tolist()
    assert len(set(names)) == 4
    assert "Things" in names
    astronomy = next(topic.topic for topic in project.topics.itertuples() if "planet" in topic.keywords)
    assert names[astronomy] == old_names[astronomy]
    assert project.topics.description.str.startswith("Texts about").all()

    n_calls = len(server.bodies)
    project.refresh(records(corpus(10, seed=5)[0], "new"))
    assert project.topics.name.tolist() == names
    assert len(server.bodies) == n_calls


def test_an_endpoint_that_fails_stops_a_refresh_and_a_score(server, project):
    server.script = in_turn(http_error(404, "no such model"))
    with pytest.raises(ConfigError, match="no such model"):
        project.refresh([], settings=llm_settings(server))
    assert topicflow.load(project.path).info["version"] == 1
    project.refresh([], settings={"llm": server.settings})
    with pytest.raises(ConfigError, match="no such model"):
        project.score("ctc-rating")


def test_the_model_is_shown_candidates_and_titles_chapters_that_have_no_heading(server):
    server.script = lambda body: completion("Money matters")
    text = f"# Stars\n\n{long_document(['astronomy'])[0]}\n\n{long_document(['banking'])[0]}"
    markdown = topicflow.chapters(text, segments=2, settings=llm_settings(server))
    assert [line for line in markdown.splitlines() if line.startswith("## ")] == ["## Stars", "## Money matters"]
    (body,) = server.bodies
    assert "Suggestions: " in body["messages"][-1]["content"]


def test_a_name_is_set_only_against_the_names_that_it_could_be_confused_with(server):
    evidence = Evidence(["card", "declined"], ["My card was declined."], ["declined and blocked"])
    server.script = lambda body: completion("Declined cards")
    name_topics(Chat(ChatSettings(**server.settings)), [evidence], ["Lost card", "Fees and charges"])
    assert 'It must differ from: "Lost card"\n' in server.bodies[0]["messages"][-1]["content"]

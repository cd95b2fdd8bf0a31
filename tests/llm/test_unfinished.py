"""Work that lacks a language model's replies is not published."""

import pytest
from planted import corpus
from scripted import completion, http_error, in_turn, sensibly

import topicflow
from topicflow.errors import ConfigError


def run(server, folder, settings):
    settings |= {f"llm.{key}": value for key, value in server.settings.items()}
    return topicflow.run(corpus()[0], folder, model="nmf", topics=4, segment=False, settings=settings)


@pytest.mark.parametrize("settings", [{"describe.names": "llm"}, {"score.extra": ["intrusion"]}])
@pytest.mark.parametrize("response", [http_error(503, "busy"), completion("")])
def test_an_endpoint_that_fails_stops_the_run(server, tmp_path, settings, response):
    server.script = in_turn(response)
    with pytest.raises(ConfigError):
        run(server, tmp_path, settings)
    assert not (tmp_path / "topics.csv").exists()


def test_a_spent_budget_stops_the_run_and_repeating_it_goes_on(server, tmp_path):
    settings = {"describe.names": "llm", "llm.max_calls": 6}
    with pytest.raises(ConfigError, match="budget is spent"):
        run(server, tmp_path, settings)
    assert not (tmp_path / "topics.csv").exists()
    assert run(server, tmp_path, settings).topics.description.str.startswith("Texts about").all()
    assert len(server.bodies) == 8


@pytest.mark.parametrize("refusal", [completion("", finish="content_filter"), http_error(400, "content_filter")])
def test_one_refused_question_stops_nothing(server, tmp_path, refusal):
    server.script = lambda body: refusal if body is server.bodies[0] else sensibly(body)
    assert len(run(server, tmp_path, {"describe.names": "llm"}).topics) == 4

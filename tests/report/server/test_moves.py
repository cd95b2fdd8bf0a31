"""Unsaved moves when the project changes under them, and the library's advice as the page gives it."""

import pytest

import topicflow
from topicflow.report.server.advice import for_the_page


@pytest.mark.download
def test_unsaved_moves_meet_a_copy_a_changed_text_and_an_erasure(copy, connect, rows):
    copy.refresh([{"id": "twin", "text": rows[0]["text"]}], date="")
    client = connect(copy)

    def choose(document_id, to):
        return client.post("/api/moves", json={"parts": [{"id": document_id}], "to": to}).json()

    for document_id, to in [("r0", 1), ("r1", 3), ("phone", 3), ("r2", "new"), ("twin", 2)]:
        listed = choose(document_id, to)
    assert [move["part"]["id"] for move in listed] == ["r1", "phone", "r2", "twin"]

    copy.refresh([{"id": "r1", "text": "A soup of zucchini and garlic."}], date="")
    copy.edit(forget="phone")
    stored = (copy.path / "unsaved.json").read_text()
    assert "phone" not in stored
    assert rows[0]["text"][:20] not in stored
    assert client.post("/api/edit", params={"version": copy.info["version"]}, json={"unsaved": True}).is_success
    assert topicflow.load(copy.path).documents.set_index("id").topic[["r0", "twin"]].tolist() == [2, 2]
    left = {move["part"]["id"]: move["problem"] for move in client.get("/api/moves").json()}
    assert left == {"r1": "Its text has changed since.", "r2": None}


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("It still holds. --learn learns afresh.", "It still holds. “Learn from moves” learns afresh."),
        ("There is no live topic 9. `topicflow export PROJECT topics` lists them.", "There is no live topic 9."),
        (
            "Two rows.\n  row 2: it has not been moved. Leave it out of --unmove.",
            "Two rows.\n  row 2: it has not been moved.",
        ),
        ("It is taken. Name it 'a --b' instead.", "It is taken. Name it 'a --b' instead."),
    ],
)
def test_advice_names_the_pages_controls_and_no_flags(message, shown):
    assert for_the_page(message) == shown

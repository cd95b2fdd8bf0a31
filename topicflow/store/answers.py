"""`audit.json`: the sample that an audit drew, the key of a validation, and the answers that people gave.

Answers are about documents, whatever their coding, so they lie beside the versions: giving one publishes nothing, and
no refresh, undo or rollback loses one. The file has ids and hashes, and no text.
"""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, ValidationError

from topicflow.errors import ProjectError
from topicflow.store.folder import ProjectFolder
from topicflow.store.paths import locate
from topicflow.support.files import atomic

AUDIT = "audit.json"

Task = Literal["word intrusion", "topic intrusion", "rating"]


class Drawn(BaseModel):
    """A document in the sample: its id, and its stratum, which is a topic's id or -1."""

    id: str
    stratum: int


class Answer(BaseModel):
    """The `topics` that someone found in the text with this hash, of those that they were `asked` about."""

    key: str
    topics: list[int]
    asked: list[int]


class Question(BaseModel):
    """An item of a validation: the `topic` that it is of, its intruder's number, and the documents that it quotes."""

    task: Task
    n_options: int
    topic: int | None = None
    key: int | None = None
    ids: list[str] = []


class Round(BaseModel):
    """One drawing of a validation's tasks.

    Attributes:
        seed: That of the drawing.
        version: The version that it was drawn from.
        topics: A hash of each topic's keywords, as the coders saw them.
        questions: The items, by name.
        answers: The number that each coder gave for each item.
    """

    seed: int
    version: int
    topics: dict[int, str]
    questions: dict[str, Question]
    answers: dict[str, dict[str, int]] = {}


class Audit(BaseModel):
    """A project's audit.

    Attributes:
        seed: That of the sample.
        sample: The documents to check, in an order in which those up to any place are a sample too.
        stratum_sizes: How many documents each stratum had when they were drawn.
        answers: Those given for this sample or an earlier one, by the document's id.
        labels: Those of the last labelled file, whose documents no sample chose.
        column: The last column of the metadata that was taken for answers. It is read afresh each time.
        blank_is_none: Whether a blank cell of that column means no code.
        scored: Which of the three was last added to, and so gives the figures.
        rounds: The validations. The last that has answers is scored.
    """

    seed: int = 0
    sample: list[Drawn] = []
    stratum_sizes: dict[int, int] = {}
    answers: dict[str, Answer] = {}
    labels: dict[str, Answer] = {}
    column: str = ""
    blank_is_none: bool = False
    scored: Literal["sample", "labels", "column"] = "sample"
    rounds: list[Round] = []

    def ids(self) -> set[str]:
        """Return the id of every document that it holds anything of."""
        quoted = [id_ for round_ in self.rounds for question in round_.questions.values() for id_ in question.ids]
        return {*(drawn.id for drawn in self.sample), *self.answers, *self.labels, *quoted}


def read_audit(folder: ProjectFolder) -> Audit:
    """Read a project's audit, which is empty if none was begun."""
    path = locate(folder.path, AUDIT)
    if not path.exists():
        return Audit()
    try:
        return Audit.model_validate_json(path.read_bytes())
    except ValidationError:
        raise ProjectError(f"{path} is damaged. Restore it from a copy, or delete it and audit again.") from None


def write_audit(folder: ProjectFolder, audit: Audit) -> None:
    """Replace a project's audit in one atomic step. The caller holds the lock."""
    with atomic(locate(folder.path, AUDIT)) as scratch:
        scratch.write_text(audit.model_dump_json(), encoding="utf-8")


def erase_from_audit(folder: ProjectFolder, ids: Collection[str]) -> None:
    """Take documents out of the sample, the validations and the answers. The caller holds the lock."""
    audit = read_audit(folder)
    if audit.ids().isdisjoint(ids):
        return
    audit.sample = [drawn for drawn in audit.sample if drawn.id not in ids]
    audit.answers = {id_: answer for id_, answer in audit.answers.items() if id_ not in ids}
    audit.labels = {id_: answer for id_, answer in audit.labels.items() if id_ not in ids}
    for round_ in audit.rounds:
        round_.questions = {name: it for name, it in round_.questions.items() if not any(id_ in ids for id_ in it.ids)}
        for coder, sheet in round_.answers.items():
            round_.answers[coder] = {name: answer for name, answer in sheet.items() if name in round_.questions}
    write_audit(folder, audit)

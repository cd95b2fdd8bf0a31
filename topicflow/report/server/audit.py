"""The audit in the browser: one text of the sample at a time. Each answer is stored in the project as it is given."""

import threading
from typing import Any

from pydantic import BaseModel, ConfigDict

from topicflow.coding.audit.auditing import add_answers, changing, draw_sample
from topicflow.coding.audit.coded import Coding, read_coding
from topicflow.coding.audit.figures import figures_of
from topicflow.coding.audit.sheet import answer_for, texts_to_check
from topicflow.errors import InputError
from topicflow.report.server.workspace import Workspace
from topicflow.store.answers import Answer, read_audit
from topicflow.support.notices import without_notices


class AuditStep(BaseModel):
    """An answer: the text's `item`, its `topics`, and those that were `asked` about. An empty one draws the sample."""

    model_config = ConfigDict(extra="forbid")

    item: str | None = None
    topics: set[int] = set()
    asked: set[int] = set()


class AuditDesk:
    """Hands out the texts of the audit's sample, with nothing of their coding, and takes the answers."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.RLock()
        self._last_coding: Coding | None = None

    def show(self, item: str | None = None) -> dict[str, Any]:
        """Return the progress and a text: that of an item, or else the first with no answer, if there is one."""
        with self._lock:
            coding = self._coding()
            audit = read_audit(coding.tables.folder)
        ids = texts_to_check(coding, audit)
        items = [coding.keys[id_] for id_ in ids]
        answers = [answer_for(coding, audit, id_) for id_ in ids]
        place = items.index(item) if item in items else [*answers, None].index(None)
        state: dict[str, Any] = {
            "total": len(ids),
            "done": sum(answer is not None for answer in answers),
            "codes": list(coding.topics),
            "previous": items[place - 1] if place else None,
        }
        if place == len(ids):
            return state
        document = self._workspace.current().document(ids[place]) or {"text": ""}
        answer = answers[place]
        return state | {"item": items[place], "text": document["text"], "topics": answer.topics if answer else []}

    def take(self, step: AuditStep) -> dict[str, Any]:
        """Draw the sample if there is none, store any answer, and return the next text."""
        with self._lock:
            coding = self._coding()
            with changing(coding.tables) as audit:
                if not audit.sample:
                    draw_sample(coding, audit)
                if step.item is not None:
                    if step.item not in {coding.keys[id_] for id_ in texts_to_check(coding, audit)}:
                        raise InputError("That text is not in the sample any more. Load the page again.")
                    if not step.topics <= step.asked <= set(range(len(coding.tables.manifest.topics))):
                        raise InputError("That answer has a code that was not asked about. Load the page again.")
                    answer = Answer(key=step.item, topics=sorted(step.topics), asked=sorted(step.asked))
                    add_answers(coding, audit, [answer])
            return self.show()

    def figures(self) -> dict[str, Any]:
        """Return the rows of the figures so far, and the notes on them."""
        with self._lock, without_notices():
            coding = self._coding()
            figures = figures_of(coding, read_audit(coding.tables.folder))
        return {"rows": list(figures.table.rows), "notes": figures.notes}

    def _coding(self) -> Coding:
        tables = self._workspace.current().tables
        if self._last_coding is None or self._last_coding.tables is not tables:
            self._last_coding = read_coding(tables)
        return self._last_coding

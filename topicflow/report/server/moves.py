"""The moves that are gathered in the page until they are saved. The project may change under them meanwhile."""

import threading
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, ConfigDict

from topicflow.errors import InputError
from topicflow.report.server.parts import Found, PartFinder, place_of
from topicflow.report.server.workspace import Workspace
from topicflow.store.unsaved import Destination, Part, UnsavedMove, read_unsaved, write_unsaved


class MoveChoice(BaseModel):
    """Where these `parts` are to go. With no destination, their unsaved moves are dropped.

    A selection of words is first widened to sentences or clauses.
    """

    model_config = ConfigDict(extra="forbid")

    parts: list[Part]
    to: Destination | None = None
    is_selection: bool = False


@dataclass(frozen=True)
class CheckedMove:
    """An unsaved move in today's version: its part, its destination after any merge, and why it cannot be saved."""

    stored: UnsavedMove
    found: Found
    to: Destination
    problem: str | None


class MoveDesk:
    """Keeps the unsaved moves, which every tab shares."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.RLock()

    def checked(self) -> list[CheckedMove]:
        """Return the unsaved moves of the documents that the project still has."""
        finder = self._workspace.finder()
        moves = read_unsaved(self._workspace.folder)
        found = finder.find([move.part for move in moves])
        checked = [_check(finder, move, found[move.part]) for move in moves if move.part in found]
        later: dict[str, list[CheckedMove]] = defaultdict(list)
        for position, move in reversed(list(enumerate(checked))):
            if any(_clash(move, other) for other in later[move.found.part.id]):
                checked[position] = replace(move, problem="A later move has some of the same words.")
            elif not move.problem:
                later[move.found.part.id].append(move)
        return checked

    def listed(self) -> list[dict[str, Any]]:
        """Return the unsaved moves as the page shows them."""
        return [move.found.for_the_page() | {"to": move.to, "problem": move.problem} for move in self.checked()]

    def choose(self, choice: MoveChoice) -> list[dict[str, Any]]:
        """Note or drop some moves, and return all of them."""
        with self._lock:
            finder = self._workspace.finder()
            named = list(map(finder.widened, choice.parts)) if choice.is_selection else choice.parts
            chosen = list(finder.find(named).values())
            if choice.to is not None and not chosen:
                raise InputError("That document is no longer in the project.")
            parts = {found.part for found in chosen}
            # A move holds for every copy of a text, so the later of two choices for one text stands.
            texts = set(map(_text_of, chosen)) if choice.to is not None else set()
            kept = [
                move.stored
                for move in self.checked()
                if move.found.part not in parts and _text_of(move.found) not in texts
            ]
            if choice.to is not None:
                kept += [UnsavedMove(part=found.part, key=found.key, to=choice.to) for found in chosen]
            write_unsaved(self._workspace.folder, kept)
            return self.listed()

    def drop(self, saved: Collection[CheckedMove]) -> None:
        """Drop the moves that have been saved. Any that were chosen meanwhile stay."""
        stored = [move.stored for move in saved]
        with self._lock:
            folder = self._workspace.folder
            write_unsaved(folder, [move for move in read_unsaved(folder) if move not in stored])


def as_arguments(moves: Collection[CheckedMove]) -> dict[str, Any]:
    """Return the arguments with which `Project.edit` saves some moves."""
    places = {place_of(move.found.part): move.to for move in moves}
    return {
        "move": {place: to for place, to in places.items() if isinstance(to, int)},
        "unmove": [place for place, to in places.items() if to == "back"],
        "documents": [place for place, to in places.items() if to == "new"],
    }


def _check(finder: PartFinder, move: UnsavedMove, found: Found) -> CheckedMove:
    to = finder.successor(move.to) if isinstance(move.to, int) else move.to
    problem = None
    if found.key != move.key:
        problem = "Its text has changed since."
    elif found.topic is None and found.part.topic is not None:
        problem = "Its words are no longer a mention of that topic."
    elif to is None:
        problem = "The topic that it was to go to has ended."
    elif to == "back" and not found.is_placed:
        problem = "The model decides its topic already."
    return CheckedMove(move, found, move.to if to is None else to, problem)


def _clash(first: CheckedMove, second: CheckedMove) -> bool:
    """Return whether two moves in one document send the same words to different topics. A clause may have several."""
    one, other = first.found.part, second.found.part
    if "document" in (one.kind, other.kind) or first.to == second.to:
        return False
    if None not in (one.topic, other.topic) and one.topic != other.topic:
        return False
    return one.start < other.end and other.start < one.end


def _text_of(found: Found) -> tuple[str, int | None]:
    return found.key, found.part.topic

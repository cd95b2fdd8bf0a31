"""`unsaved.json`: the moves that were chosen in `serve`, and are not yet in a version.

They lie beside the versions, so that neither a closed tab nor a stopped server loses them. The file has ids, offsets
and hashes, and no text.
"""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, TypeAdapter, ValidationError

from topicflow.errors import ProjectError
from topicflow.store.folder import ProjectFolder
from topicflow.store.paths import locate
from topicflow.support.files import atomic

UNSAVED = "unsaved.json"

# A topic's id, or a topic that is still to be made, or wherever the model would put it.
Destination = NonNegativeInt | Literal["new", "back"]


class Part(BaseModel):
    """What can be moved: a document, a passage of one, or some clauses, which may be its mention of a `topic`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str
    kind: Literal["document", "passage", "mention"] = "document"
    start: NonNegativeInt = 0
    end: NonNegativeInt = 0
    topic: NonNegativeInt | None = None

    def as_json(self) -> dict:
        """Return the fields that its kind has."""
        return self.model_dump(exclude_none=True, exclude={"start", "end"} if self.kind == "document" else None)


class UnsavedMove(BaseModel):
    """A part, the hash of its words when it was chosen, and where it is to go."""

    part: Part
    key: str
    to: Destination


_MOVES = TypeAdapter(list[UnsavedMove])


def read_unsaved(folder: ProjectFolder) -> list[UnsavedMove]:
    """Read a project's unsaved moves, oldest first."""
    path = locate(folder.path, UNSAVED)
    try:
        return _MOVES.validate_json(path.read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError:
        raise ProjectError(f"{path} is damaged. Delete it, which loses only the moves that were not saved.") from None


def write_unsaved(folder: ProjectFolder, moves: list[UnsavedMove]) -> None:
    """Replace the unsaved moves in one atomic step. It takes no lock, so that a long refresh holds no one up."""
    path = locate(folder.path, UNSAVED)
    if not moves:
        path.unlink(missing_ok=True)
        return
    with atomic(path) as scratch:
        scratch.write_bytes(_MOVES.dump_json(moves))


def erase_from_unsaved(folder: ProjectFolder, ids: Collection[str]) -> None:
    """Drop the unsaved moves of these documents."""
    moves = read_unsaved(folder)
    if any(move.part.id in ids for move in moves):
        write_unsaved(folder, [move for move in moves if move.part.id not in ids])

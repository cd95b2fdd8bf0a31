"""`Spool`: an input's documents, held in a temporary file so that memory does not grow with their number."""

import json
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress

from topicflow.errors import TopicflowError
from topicflow.readers.document import Document

# Less than this is not written to disk.
_BYTES_IN_MEMORY = 2_000_000

# A batch keeps an encoder busy, and its words and vectors take some tens of megabytes.
_BATCH_CHARACTERS = 500_000
_BATCH_DOCUMENTS = 2_000


class Spool:
    """Documents that can be gone through several times, one pass after another.

    They are all read at once, so that a bad row stops a command before it has printed anything.
    """

    def __init__(self, documents: Iterable[Document]) -> None:
        self.n_characters = 0
        # A recording's picture is no JSON, and holds little more than a path.
        self._pictures = {}
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        for position, document in enumerate(documents):
            self.n_characters += len(document.text)
            if document.picture:
                self._pictures[position] = document.picture
            self._write(json.dumps(vars(document) | {"picture": None}))

    def __iter__(self) -> Iterator[Document]:
        self._file.seek(0)
        for position, line in enumerate(self._file):
            yield Document(**json.loads(line) | {"picture": self._pictures.get(position)})

    def batches(self) -> Iterator[list[Document]]:
        """Yield the documents in order, in lists of a bounded size."""
        batch: list[Document] = []
        n_characters = 0
        for document in self:
            batch.append(document)
            n_characters += len(document.text)
            if n_characters >= _BATCH_CHARACTERS or len(batch) >= _BATCH_DOCUMENTS:
                yield batch
                batch = []
                n_characters = 0
        if batch:
            yield batch

    def _write(self, line: str) -> None:
        try:
            self._file.write(f"{line}\n".encode())
            self._file.flush()
        except OSError as error:
            raise TopicflowError(
                f"{tempfile.gettempdir()}: cannot hold a copy of the input ({error.strerror}). "
                "Free some space there, or name another folder in the environment variable TMPDIR."
            ) from None


def _discard(file: tempfile.SpooledTemporaryFile) -> None:
    # After a failed write, closing tries that write again.
    with suppress(OSError):
        file.close()

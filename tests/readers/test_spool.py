import errno
import tempfile
import tracemalloc

import pytest

from topicflow.errors import TopicflowError
from topicflow.readers.document import Document
from topicflow.readers.spool import Spool


def documents(count):
    for number in range(count):
        yield Document(str(number), f"Café {number}\n" + "word " * 2000, meta={"tags": [number]}, unit_starts=[0, 7])


def test_ten_times_the_documents_come_back_whole_in_no_more_memory():
    peaks = []
    for count in (300, 3000):
        tracemalloc.start()
        spooled = (document for batch in Spool(documents(count)).batches() for document in batch)
        assert all(found == given for found, given in zip(spooled, documents(count), strict=True))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_full_temporary_folder_is_named(monkeypatch):
    def no_room(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", no_room)
    with pytest.raises(TopicflowError, match=r"No space left on device.*TMPDIR"):
        Spool(documents(300))

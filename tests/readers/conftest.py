import csv
import io

import pytest

from topicflow.readers.document import InputSettings
from topicflow.readers.sources import read_documents


@pytest.fixture
def save(tmp_path):
    """A function that writes text or bytes to a temporary file, line ends untouched, and returns its path."""

    def write(name, content):
        if isinstance(content, str):
            content = content.encode()
        path = tmp_path / name
        path.write_bytes(content)
        return path

    return write


@pytest.fixture
def save_csv(save):
    """A function that writes rows to a temporary CSV file, and returns its path."""

    def write(rows):
        content = io.StringIO()
        csv.writer(content).writerows(rows)
        return save("in.csv", content.getvalue())

    return write


@pytest.fixture
def read_one(save):
    """A function that saves a file, and returns the one document in it."""

    def read(name, content):
        (document,) = read_documents(save(name, content), InputSettings())
        return document

    return read

"""What is particular to `bertopic`."""

import subprocess
import sys

import pytest

IMPORT_AND_COMPARE_FILTERS = """
import warnings
from topicflow.models.bertopic import _silenced

before = list(warnings.filters)
with _silenced():
    import bertopic
assert warnings.filters == before
"""


@pytest.mark.slow
def test_importing_bertopic_leaves_warnings_on():
    subprocess.run([sys.executable, "-c", IMPORT_AND_COMPARE_FILTERS], check=True)

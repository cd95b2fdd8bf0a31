"""What is particular to `bertopic`."""

import importlib
import sys
import warnings

import pytest

from topicflow.models.bertopic import _silenced


def import_bertopic_afresh(monkeypatch):
    """Run its modules again. The libraries under it, which take far longer, stay loaded."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "bertopic"]:
        monkeypatch.delitem(sys.modules, name)
    importlib.import_module("bertopic")


@pytest.mark.slow
def test_importing_bertopic_leaves_warnings_on(monkeypatch):
    before = list(warnings.filters)
    with _silenced():
        import_bertopic_afresh(monkeypatch)
    assert warnings.filters == before

    with warnings.catch_warnings():
        import_bertopic_afresh(monkeypatch)
        assert warnings.filters != before

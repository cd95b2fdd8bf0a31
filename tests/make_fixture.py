"""Write the fixture of the current format: `python tests/make_fixture.py`."""

import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from planted import FIRST_FOUR, corpus, records

import topicflow
from topicflow.outputs.tables import TABLES
from topicflow.store.manifest import FORMAT


def fill():
    """A project with a run, a birth and edits behind it, the tables that it exports, and a tagger."""
    texts, labels = corpus(12)
    rows = [row | {"date": f"2024-01-{at % 8 + 1:02}"} for at, row in enumerate(records([*texts, ""], desk="a"))]
    project = topicflow.run(rows, "project")
    project.refresh(records(corpus(14, ["music"])[0], "new", date="2024-01-10", desk="b"))
    topics = dict(zip(FIRST_FOUR, map(int, project.documents.topic[:4]), strict=True))
    project.edit(rename={topics["cooking"]: "Food"}, merge=[[topics["football"], topics["astronomy"]]])
    Path("tables.json").write_text(json.dumps({name: list(project._rows(name).rows) for name in TABLES}))
    Path("project/report.html").unlink()  # Megabytes, which a repair makes again.
    labelled = [{"text": text, "subject": label} for text, label in zip(texts, labels, strict=True)]
    topicflow.train(labelled, "tagger.safetensors", label="subject")


if __name__ == "__main__":
    path = Path(__file__).resolve().parent / f"fixtures/format-{FORMAT}"
    if path.with_suffix(".zip").exists():
        sys.exit(f"{path}.zip exists. If its format has been released, raise FORMAT; if not, delete the file.")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        fill()
        shutil.make_archive(str(path), "zip")

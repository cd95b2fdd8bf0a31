"""Write the fixture of a release's project format: `PYTHONPATH=RELEASE python tests/make_fixture.py`.

The texts are synthetic. The zip holds:

    project/    fitted with the default encoder, with a birth and edits behind it. From format 3 it also has a
                student, and a long text with a moved passage and an added boundary
    lexical/    fitted without an encoder on the files in `sources/`, with a refresh and an edit behind it
    *.json      the tables that each exported
    tagger.safetensors
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from planted import FIRST_FOUR, corpus, long_document, records

import topicflow
from topicflow.store.manifest import FORMAT

TABLES = ("documents", "topics", "segments", "shares", "scores", "trends", "changes", "moves", "history")


def write_project():
    texts, labels = corpus(12)
    mixed = long_document(["cooking", "banking", "banking"], length=9)[0]
    rows = records([*texts, "", mixed], desk="a")
    rows = [row | {"date": f"2024-01-{at % 8 + 1:02}"} for at, row in enumerate(rows)]
    settings = {"embed.student": "long", "model.unit": "segment", "model.topics": 4} if FORMAT > 2 else {}
    project = topicflow.run(rows, "project", settings=settings)
    project.refresh(records(corpus(14, ["music"])[0], "new", date="2024-01-10", desk="b"))
    topics = dict(zip(FIRST_FOUR, map(int, project.documents.topic[:4]), strict=True))
    if FORMAT > 1:
        project.edit(move={"r4": topics["banking"]})
    project.edit(rename={topics["cooking"]: "Food"}, merge=[[topics["football"], topics["astronomy"]]])
    if FORMAT > 2:
        project.edit(add_boundary=f"r49@{len(mixed) * 3 // 4}")
        project.move(f"r49@{len(mixed) - 1}", topics["football"])
    write_tables(project, "tables.json")
    labelled = [{"text": text, "subject": label} for text, label in zip(texts, labels, strict=True)]
    topicflow.train(labelled, "tagger.safetensors", label="subject")


def write_sources():
    """Files that releases read differently."""
    texts = corpus(15)[0]
    Path("sources/notes").mkdir(parents=True)
    # Mostly ASCII, so that it can be taken for cp1252. Format 1 passes over `ticket_id`, and derives the ids.
    lines = [f'T-{at},"{text} Спасибо за помощь",{13 + at % 9}/03/2024' for at, text in enumerate(texts[:36])]
    Path("sources/tickets.csv").write_bytes("\n".join(["ticket_id,body,date", *lines, ""]).encode("cp1251"))

    turns = [f"{('Ana Diaz', 'Bo Chen')[at % 2]}  0:{10 + at}\n{text}\n" for at, text in enumerate(texts[36:42])]
    Path("sources/otter.txt").write_text("\n".join([*turns, "Transcribed by https://otter.ai\n"]), encoding="utf-8")

    for at, text in enumerate(texts[42:]):
        page = f"<html><body><h1>Note {at}</h1><ul><li><b>{text}</b></li></ul></body></html>"
        Path(f"sources/notes/note-{at}.html").write_text(page, encoding="utf-8")


def write_lexical_project():
    sources = [Path("sources", name) for name in ("tickets.csv", "otter.txt", "notes")]
    project = topicflow.run(sources, "lexical", model="nmf", topics=4, segment=False)
    # Releases split these into other words, so that their topics depend on who assigned them.
    joined = ["oven_flour_garlic loan", "oven/flour/garlic loan", "oven.flour.garlic loan", "ovenFlour goal+coach"]
    lines = [f"J-{at},{text},22/03/2024" for at, text in enumerate(joined)]
    Path("sources/notes/joined.csv").write_text("\n".join(["ticket_id,body,date", *lines]), encoding="utf-8")
    project.refresh()
    project.edit(rename={int(project.documents.topic[0]): "Food"})
    write_tables(project, "lexical.json")
    if FORMAT > 2:
        from stored_projects import relocate

        relocate(project.path, "/fixture")  # So that it holds no path of the machine that wrote it.


def write_tables(project, file):
    tables = {name: list(project._rows(name).rows) for name in TABLES}
    tables["texts"] = {row["id"]: row["text"] for row in project._rows("documents", with_text=True).rows}
    Path(file).write_text(json.dumps(tables), encoding="utf-8")
    (project.path / "report.html").unlink()  # Megabytes, which the next version makes again.


if __name__ == "__main__":
    path = Path(__file__).resolve().parent / f"fixtures/format-{FORMAT}"
    if path.with_suffix(".zip").exists():
        sys.exit(f"{path}.zip exists, and a released format's fixture is not rewritten.")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_sources()
        write_lexical_project()
        write_project()
        shutil.make_archive(str(path), "zip")

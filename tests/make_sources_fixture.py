"""Write `fixtures/sources-0.1.zip`: a project of release 0.1, beside the files that it was made from.

Run it with that release installed: `python tests/make_sources_fixture.py`. Later releases read each of these files
better, which must not move the project. The texts are synthetic.
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from planted import corpus

import topicflow

# Stands for the folder that the fixture is unpacked in, since a project holds its sources' absolute paths.
PLACEHOLDER = "FIXTURE_FOLDER"

MAIL = """From: Ana <ana@example.com>
Subject: The oven
Date: Mon, 25 Mar 2024 10:00:00 +0000

The recipe needs more flour and butter.
"""


def write_sources():
    texts = corpus(12)[0]
    # Mostly ASCII, so that release 0.1 takes it for cp1252. It passes over `ticket_id`, and derives the ids.
    lines = ["ticket_id,body,date"]
    for number, text in enumerate(texts[:36]):
        lines.append(f'T-{number},"{text} Спасибо за помощь",{13 + number % 9}/03/2024')
    Path("tickets.csv").write_bytes("\n".join([*lines, ""]).encode("cp1251"))

    turns = [
        f"{('Ana Diaz', 'Bo Chen')[number % 2]}  0:{10 + number}\n{text}\n" for number, text in enumerate(texts[36:42])
    ]
    Path("otter.txt").write_text("\n".join([*turns, "Transcribed by https://otter.ai\n"]), encoding="utf-8")

    Path("notes").mkdir()
    Path("notes/mail.eml").write_text(MAIL, encoding="utf-8")
    for number, text in enumerate(texts[42:]):
        Path(f"notes/note-{number}.txt").write_text(text, encoding="utf-8")


def write_project():
    sources = ["tickets.csv", "otter.txt", "notes"]
    project = topicflow.run(list(map(Path, sources)), "project", model="nmf", topics=4, segment=False)
    rows = project._rows("documents", with_text=True).rows
    Path("documents.json").write_text(json.dumps(list(rows)), encoding="utf-8")
    Path("project/report.html").unlink()
    for manifest in Path("project").glob("versions/*/manifest.json"):
        manifest.write_text(manifest.read_text("utf-8").replace(str(Path.cwd()), PLACEHOLDER), encoding="utf-8")


if __name__ == "__main__":
    path = Path(__file__).resolve().parent / "fixtures/sources-0.1.zip"
    if path.exists():
        sys.exit(f"{path} exists, and a released fixture is never rewritten.")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_sources()
        write_project()
        shutil.make_archive(str(path.with_suffix("")), "zip")

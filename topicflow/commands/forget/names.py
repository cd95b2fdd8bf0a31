"""Replacing the topic names that quote an erased document, and that no other document could have given."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from topicflow.commands.forget.eraser import ErasedRow, letters
from topicflow.pipeline.corpus import Corpus
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

# As many as a name that is made of keywords usually has.
_KEYWORDS_IN_A_NAME = 3


def quoted_phrases(folder: ProjectFolder, manifests: Sequence[Manifest], rows: Sequence[ErasedRow]) -> set[str]:
    """Return the versions' names and candidate names that are in an erased text, and in none of the newest version."""
    erased_texts = [letters(row.text) for row in rows]
    phrases = {phrase for manifest in manifests for phrase in _automatic_names(folder, manifest) if letters(phrase)}
    quoted = {phrase: letters(phrase) for phrase in phrases if any(letters(phrase) in text for text in erased_texts)}
    for table in Corpus.of_version(folder, manifests[-1]).live_inputs(["text"]):
        if not quoted:
            break
        texts = "\n".join(map(letters, table["text"].to_pylist()))
        quoted = {phrase: key for phrase, key in quoted.items() if key not in texts}
    return set(quoted)


def replace_names(folder: ProjectFolder, manifest: Manifest, phrases: set[str]) -> None:
    """Take these phrases out of a version's names, in place. A topic that loses its name is called by its keywords."""
    descriptions = folder.read_table(manifest.tables["descriptions"])
    rows = descriptions.to_pylist()
    plain_names = {row["id"]: _plain_name(row) for row in rows if row["level"] == "topic"}
    for row in rows:
        if row["name"] in phrases:
            row["name"] = _plain_name(row)
        if row.get("candidates"):
            row["candidates"] = [phrase for phrase in row["candidates"] if phrase not in phrases]
    _store(folder, manifest, "descriptions", pa.Table.from_pylist(rows, descriptions.schema))

    for topic in manifest.topics:
        if topic.name in phrases:
            name = plain_names.get(topic.id, f"Topic {topic.id}")
            manifest.topics[topic.id] = topic.model_copy(update={"name": name})

    log = folder.read_table(manifest.tables["changes"])
    rows = log.to_pylist()
    for row in rows:
        if row["name"] in phrases:
            row["name"] = manifest.topics[row["topic"]].name
        if any(phrase in (row["detail"] or "") for phrase in phrases):
            row["detail"] = ""
    _store(folder, manifest, "changes", pa.Table.from_pylist(rows, log.schema))


def _automatic_names(folder: ProjectFolder, manifest: Manifest) -> Iterator[str]:
    """Yield each name and candidate name that the user did not give."""
    yield from (topic.name for topic in manifest.topics if not (topic.edited or topic.guide))
    for row in folder.read_table(manifest.tables["descriptions"]).to_pylist():
        yield row["name"] or ""
        yield from row.get("candidates") or []


def _plain_name(description: dict) -> str:
    keywords = ", ".join(description["keywords"][:_KEYWORDS_IN_A_NAME])
    return keywords.capitalize() or f"{description['level'].capitalize()} {description['id']}"


def _store(folder: ProjectFolder, manifest: Manifest, kind: str, table: pa.Table) -> None:
    manifest.tables[kind] = folder.ensure_table(kind, table.to_pylist(), lambda: table)

"""`explain cleaning`: a text's hidden spans, and what is left for the models."""

from typing import Any

from topicflow.config import build_config
from topicflow.errors import ConfigError, InputError
from topicflow.exports.hidden import shown
from topicflow.pipeline.factories import make_cleaner
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.text.cleaning.spans import CleanText


def explain_cleaning(
    folder: ProjectFolder, manifest: Manifest, text: str | None, document_id: str | None
) -> dict[str, Any]:
    """Return a text or a document, its hidden spans, and what the models read of it."""
    document = document_to_explain(folder, manifest, text, document_id)
    cleaner = make_cleaner(folder, build_config(manifest.config), manifest.resolved)
    cleaned = cleaner.clean(document["text"], has_turns=document["unit_starts"] is not None)
    shown_text = shown(document["text"], manifest)
    spans = []
    for span in cleaned.spans:
        spans.append(
            {"start": span.start, "end": span.end, "kind": span.kind, "text": shown_text[span.start : span.end]}
        )
    clean_text = CleanText(shown_text, cleaned.spans).text
    return {"text": shown_text, "hidden": spans, "clean_text": clean_text, "kept": cleaned.was_kept}


def document_to_explain(
    folder: ProjectFolder, manifest: Manifest, text: str | None, document_id: str | None
) -> dict[str, Any]:
    """Return the `text` and `unit_starts` of a supplied text, or else of the project's document with this id."""
    if (text is None) == (document_id is None):
        raise ConfigError("Give either a text or the id of a document.")
    if text is not None:
        return {"text": text, "unit_starts": None}
    document_id = str(document_id)
    for shard in manifest.shards:
        table = folder.read_table(shard.rows, ["id", "text", "unit_starts"]).take(shard.live_rows())
        row = table["id"].index(document_id).as_py()
        if row >= 0:
            return table.slice(row, 1).to_pylist()[0]
    raise InputError(
        f"There is no document {document_id!r} in this project. `topicflow export PROJECT documents` lists the ids."
    )

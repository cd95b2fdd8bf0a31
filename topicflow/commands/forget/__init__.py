"""`edit --forget`: erase documents from every version of a project, and from the user's cache."""

from collections.abc import Sequence

from topicflow.commands.forget.cache import erase_from_cache
from topicflow.commands.forget.eraser import Eraser
from topicflow.commands.forget.names import quoted_phrases, replace_names
from topicflow.errors import ConfigError, ProjectError
from topicflow.notices import collect_notices, notify
from topicflow.pipeline.changes import Change
from topicflow.pipeline.columns import flat_words
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.reference_texts import WORD_FREQUENCIES
from topicflow.pipeline.stages.publish import publish_manifest, recount, with_same_content
from topicflow.store import cleanup
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, forgotten_key
from topicflow.store.paths import SET_ASIDE, TOP_FILES, delete
from topicflow.store.receipts import write_receipt
from topicflow.store.versions import manifest_name, waiting_name

# Enough to show the user what is meant, without filling a screen.
_MOST_NAMED = 5


def forget_documents(folder: ProjectFolder, ids: Sequence[str]) -> Manifest:
    """Erase documents and publish the next version. No other document moves, and no model is loaded.

    A run that is cut short leaves every version whole, and is finished by repeating it.
    """
    with folder.updating() as current, collect_notices() as notices:
        manifests = [folder.versions.read(number) for number in folder.versions.published()]
        eraser = Eraser(folder, set(ids))
        erased = {manifest.version: eraser.version(manifest) for manifest in manifests}
        try:
            _check_request(folder, ids, eraser, current, erased[current.version])
        except ConfigError:
            cleanup.sweep(folder.versions)
            raise
        erase_from_cache(eraser.rows, eraser.keys)
        _tell_what_stays(folder, erased[current.version], eraser)
        if phrases := quoted_phrases(folder, list(erased.values()), eraser.rows):
            for manifest in erased.values():
                replace_names(folder, manifest, phrases)
        renamed = [topic.id for topic in current.live_topics if topic.name in phrases]
        changes = [Change("renamed", topic_id, detail="its name quoted an erased document") for topic_id in renamed]

        following = with_same_content(erased[current.version], "edit")
        n_rows_left = Corpus.of_version(folder, following).n_rows
        following.counts["removed"] = current.counts["documents"] - n_rows_left
        for manifest in manifests:
            _replace(folder, manifest, erased[manifest.version])
        published = publish_manifest(folder, following, erased[current.version], changes, notices)
        _clear_other_copies(folder, published, eraser)
        return published


def _check_request(
    folder: ProjectFolder, ids: Sequence[str], eraser: Eraser, before: Manifest, after: Manifest
) -> None:
    """Refuse an id that the project has never had, and a request that would leave it empty."""
    for document_id in ids:
        if document_id not in eraser.found_ids and forgotten_key(document_id) not in before.forgotten:
            raise ConfigError(
                f"No version of {folder.path} has a document {document_id!r}, so nothing was erased. "
                "`topicflow export PROJECT documents` lists the ids."
            )
    if not after.shards:
        raise ConfigError(f"That would leave {folder.path} with no document. Delete the folder instead.")


def _replace(folder: ProjectFolder, before: Manifest, after: Manifest) -> None:
    """Rewrite a version in place, and put the files that it no longer needs on a receipt."""
    write_receipt(folder.path, dict.fromkeys(before.stored_files()))
    if not after.shards:
        delete(folder.path, manifest_name(before.version))
        return
    if after.shards != before.shards:
        recount(folder, after)
    folder.record_checksums(after)
    folder.versions.write(after)


def _tell_what_stays(folder: ProjectFolder, manifest: Manifest, eraser: Eraser) -> None:
    """Name the traces that erasing these ids does not reach."""
    texts = {row.text for row in eraser.rows}
    twins: list[str] = []
    for table in Corpus.of_version(folder, manifest).live_inputs(["id", "text"]):
        twins.extend(row["id"] for row in table.to_pylist() if row["text"] in texts)
    if twins:
        notify(f"{len(twins):,} other document(s) have the same text, and stay: {_some(twins)}.")
    if n_words := len(_own_words_in_vocabulary(folder, manifest, eraser)):
        notify(
            f"{n_words:,} word(s) that no other document has stay in the model's vocabulary, and may be keywords. "
            "`refresh --refit` keeps them out of later versions."
        )
    if manifest.config["model"]["name"] == "topicgpt":
        notify(
            "A topicgpt model keeps the vectors of its labelled sample, until a refit and the older versions' expiry."
        )


def _own_words_in_vocabulary(folder: ProjectFolder, manifest: Manifest, eraser: Eraser) -> set[str]:
    """Return the words that only the erased documents had, and that the fit met in several passages."""
    words = {word for row in eraser.rows for word in row.words}
    words.intersection_update(folder.read_table(manifest.tables[WORD_FREQUENCIES], ["word"])["word"].to_pylist())
    for shard in manifest.shards:
        if words:
            table = folder.read_table(shard.stages["text"], ["words"]).take(shard.live_rows())
            words.difference_update(word.lower() for word in set(flat_words(table)))
    return words


def _clear_other_copies(folder: ProjectFolder, published: Manifest, eraser: Eraser) -> None:
    """Delete what repairs have set aside, and name any file that could still hold an erased text."""
    if cleanup.delete_set_aside(folder.path):
        notify(
            f"The files that repairs had kept in {folder.path / SET_ASIDE} are deleted, as they could hold the text."
        )
    folder.inventory.reload()
    strays = [name for name in cleanup.named_like_ours(folder.path) if name not in folder.inventory.checksums]
    if strays:
        notify(f"No version lists {len(strays):,} file(s), so they were not looked into: {_some(strays)}.")
    in_use = [name for name in sorted(eraser.replaced) if (folder.path / name).exists()]
    in_use.extend(name for name in TOP_FILES if (folder.path / waiting_name(published.version, name)).exists())
    if in_use:
        raise ProjectError(
            f"{folder.path}: another program has {_some(in_use)} open, so the erasing is not complete. "
            "Close that program, and repeat the command."
        )


def _some(names: list[str]) -> str:
    listed = ", ".join(map(repr, names[:_MOST_NAMED]))
    return f"{listed} and others" if len(names) > _MOST_NAMED else listed

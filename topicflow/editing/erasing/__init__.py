"""`edit --forget` and `refresh --prune`: erase documents from every version of a project, and from the user's cache.

The next version is published first, and the earlier ones are then rewritten, newest first. So a command that is cut
short leaves every version whole, and the texts that say what else must go are the last to go. A repeat finishes it.
"""

from collections.abc import Collection, Sequence

from topicflow.editing.erasing.documents import erase_from_cache, quoting_replies
from topicflow.editing.erasing.eraser import Eraser
from topicflow.editing.erasing.tables import has_ids
from topicflow.errors import ConfigError, ProjectError
from topicflow.pipeline.changes import Change
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.migrate import try_to_migrate
from topicflow.pipeline.stages.publish import publish_manifest, recount, with_same_content
from topicflow.store import cleanup
from topicflow.store.answers import erase_from_audit, read_audit
from topicflow.store.folder import ProjectFolder
from topicflow.store.inventory import write_journal_entry
from topicflow.store.manifest import Manifest, forgotten_key
from topicflow.store.paths import SET_ASIDE, delete, manifest_name
from topicflow.store.unsaved import erase_from_unsaved
from topicflow.support.notices import collect_notices, notify

# Enough to show the user what is meant, without filling a screen.
_MOST_NAMED = 5


def forget_documents(folder: ProjectFolder, ids: Sequence[str]) -> Manifest:
    """Erase documents for good, and publish the next version. No other document moves."""
    with folder.updating() as current, collect_notices() as notices:
        live_ids = _live_ids(folder, current)
        _check_request(folder, ids, _stored_ids(folder, _kept_versions(folder)), live_ids)
        current = try_to_migrate(folder, current)
        versions = _kept_versions(folder)
        following = with_same_content(current, "edit")
        following.counts["removed"] = len(live_ids.intersection(ids))
        following.forgotten = sorted({*following.forgotten, *map(forgotten_key, ids)})

        eraser = _search(folder, [following, *versions], set(ids), for_good=True)
        if duplicates := sorted(set(eraser.documents.duplicates.values())):
            notify(f"Other documents have the same text, and stay: {_some(duplicates)}.")
        return _publish_erased(folder, eraser, following, current, [], notices)


def publish_pruned(
    folder: ProjectFolder,
    following: Manifest,
    current: Manifest,
    changes: Sequence[Change],
    notices: list[str],
    new_ids: Collection[str],
) -> Manifest:
    """Publish the version that a pruning refresh has made, and erase every document that it lacks."""
    versions = [following, *_kept_versions(folder)]
    eraser = _search(folder, versions, _stored_ids(folder, versions) - _live_ids(folder, following))
    return _publish_erased(folder, eraser, following, current, changes, notices, new_ids)


def finish_pruning(folder: ProjectFolder, notices: list[str]) -> Manifest | None:
    """Erase the documents that the current version lacks, as a pruning that was cut short leaves them.

    Returns the next version, if the current one still held anything of them. The caller holds the lock.
    """
    versions = _kept_versions(folder)
    current = versions[0]
    ids = _stored_ids(folder, versions) - _live_ids(folder, current)
    if not ids:
        return None
    eraser = _search(folder, versions, ids)
    if eraser.version(current) != current:
        return _publish_erased(folder, eraser, with_same_content(current, "refresh"), current, [], notices)
    _erase_earlier_versions(folder, eraser, current)
    return None


def _kept_versions(folder: ProjectFolder) -> list[Manifest]:
    """Read every version, newest first. A damaged one stops the erasing, since it could not be looked into."""
    return [folder.versions.read(number) for number in reversed(folder.versions.published())]


def _live_ids(folder: ProjectFolder, manifest: Manifest) -> set[str]:
    tables = Corpus(folder, manifest.shards, manifest.sources).live_inputs(["id"])
    return {row_id for table in tables for row_id in table["id"].to_pylist()}


def _stored_ids(folder: ProjectFolder, manifests: Sequence[Manifest]) -> set[str]:
    """Return the id of each document that these versions have a row of, in a shard, another table or the audit."""
    ids = read_audit(folder).ids()
    for name in {shard.rows for manifest in manifests for shard in manifest.shards}:
        ids.update(folder.read_table(name, ["id"])["id"].to_pylist())
    for name in {name for manifest in manifests for name in (*manifest.tables.values(), *manifest.moves.values())}:
        if has_ids(table := folder.read_table(name)):
            ids.update(table["id"].drop_null().to_pylist())
    return ids


def _check_request(folder: ProjectFolder, ids: Sequence[str], stored_ids: set[str], live_ids: set[str]) -> None:
    """Refuse an id that the project has never had, and a request that would leave it empty."""
    forgotten = folder.forgotten()
    for document_id in ids:
        if document_id not in stored_ids and forgotten_key(document_id) not in forgotten:
            raise ConfigError(
                f"No version of {folder.path} has a document {document_id!r}, so nothing was erased. "
                "`topicflow export PROJECT documents` lists the ids."
            )
    if live_ids.issubset(ids):
        raise ConfigError(f"That would leave {folder.path} with no document. Delete the folder instead.")


def _search(folder: ProjectFolder, manifests: Sequence[Manifest], ids: set[str], *, for_good: bool = False) -> Eraser:
    """Return an eraser that knows what only these documents had, in the project and in the cached replies."""
    eraser = Eraser(folder, manifests, ids, for_good=for_good)
    quoting_replies(eraser.wording)  # Only notes the wording to look for; see `ErasedWording`.
    eraser.search()
    return eraser


def _publish_erased(
    folder: ProjectFolder,
    eraser: Eraser,
    following: Manifest,
    current: Manifest,
    changes: Sequence[Change],
    notices: list[str],
    new_ids: Collection[str] = (),
) -> Manifest:
    """Publish a version without the documents, and then erase them from all the others."""
    erased = eraser.version(following)
    previous = eraser.version(current)
    renamed = [topic.id for topic in erased.live_topics if topic.name != following.topics[topic.id].name]
    changes = [*changes, *(Change("renamed", number, detail="it came from an erased document") for number in renamed)]
    if kept := [topic.id for topic in erased.live_topics if topic.name in eraser.user_names & eraser.wording.found]:
        notify(f"You named topic(s) {kept} with words that only erased documents had. Your names stay; see --rename.")
    if cleanup.delete_set_aside(folder.path):
        notify(
            f"The files that repairs had kept in {folder.path / SET_ASIDE} are deleted, as they could hold the text."
        )
    erase_from_cache(eraser.documents, eraser.wording)
    published = publish_manifest(folder, erased, previous, changes, list(map(eraser.message, notices)), new_ids)
    if copies := sorted(path.name for path in folder.path.glob("*.kept-*")):
        notify(f"The copies of files that you edited may quote erased documents, and stay: {_some(copies)}.")
    _erase_earlier_versions(folder, eraser, published)
    return published


def _erase_earlier_versions(folder: ProjectFolder, eraser: Eraser, current: Manifest) -> None:
    """Rewrite each earlier version in place, and delete the files that held anything of the documents."""
    erase_from_audit(folder, eraser.documents.ids)
    erase_from_unsaved(folder, eraser.documents.ids)
    for before in _kept_versions(folder):
        if before.version == current.version:
            continue
        after = eraser.version(before)
        after.forgotten = current.forgotten
        if after == before:
            continue
        write_journal_entry(folder.path, dict.fromkeys(before.checksums))
        if not after.shards:
            delete(folder.path, manifest_name(before.version))
            continue
        if after.shards != before.shards:
            recount(folder, after)
        folder.record_checksums(after)
        folder.versions.write(after)
    cleanup.sweep(folder.versions)

    folder.inventory.reload()
    strays = [name for name in cleanup.named_like_ours(folder.path) if name not in folder.inventory.checksums]
    if strays:
        notify(f"No version lists {len(strays):,} file(s), so they were not looked into: {_some(strays)}.")
    in_use = [name for name in sorted(eraser.replaced) if any(map(folder.has, folder.inventory.files_of(name)))]
    if in_use:
        raise ProjectError(
            f"{folder.path}: another program has {_some(in_use)} open, so the erasing is not complete. "
            "Close that program, and repeat the command."
        )


def _some(names: list[str]) -> str:
    listed = ", ".join(map(repr, names[:_MOST_NAMED]))
    return f"{listed} and others" if len(names) > _MOST_NAMED else listed

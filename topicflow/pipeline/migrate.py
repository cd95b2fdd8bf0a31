"""Migrating a project of an earlier format: the part that runs stages and writes. `store/migrate.py` reads one.

A migration is a version like any other, so it is atomic, and the versions before it stay as they are. It runs today's
per-row stages, of which only those whose fingerprint has changed have work to do. The caller holds the lock.

Every command that writes imports this module, so stages are imported only once there is something to migrate.
"""

import re
from functools import reduce
from typing import Any

from topicflow.config import Config, build_config
from topicflow.errors import TopicflowError
from topicflow.pipeline.corpus import FILE_LOG, Corpus
from topicflow.pipeline.migrate_file_log import FileLogBuilder
from topicflow.store import approvals
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import FORMAT, Manifest
from topicflow.store.migrate import needs_migration, stored_secrets
from topicflow.store.paths import delete, names_in
from topicflow.support.notices import collect_notices, notify
from topicflow.support.progress import Progress

# What format 1 renamed an expired version to, before deleting it.
_HALF_EXPIRED = re.compile(r"versions/\.[0-9]+\.partial")


def migrate(
    folder: ProjectFolder, current: Manifest, progress: Progress | None = None, config: Config | None = None
) -> Manifest:
    """Return the current version, having published it again in today's format if it has another.

    `config` stands in for the stored settings, so that a call's choice of device holds.
    """
    if not needs_migration(current):
        return current
    carry_approvals_over(folder)
    with collect_notices() as notices:
        notify(
            f"Migrating {folder.path} from format {current.format} to {FORMAT}, which earlier releases cannot open. "
            "Its rows, ids, names, edits and history are kept."
        )
        migrated = _publish(folder, recompute(folder, current, progress, config), current, notices)
    if n_moved := migrated.counts["moved"]:
        notify(f"The migration moved {n_moved:,} document(s) to another topic. `topicflow export` lists the `moves`.")
    _clear_leftovers(folder)
    return migrated


def try_to_migrate(folder: ProjectFolder, current: Manifest, progress: Progress | None = None) -> Manifest:
    """Migrate if possible, for a command that must go through although the model or its encoder is lost."""
    try:
        return migrate(folder, current, progress)
    except TopicflowError as error:
        notify(f"Version {current.version} cannot be migrated, so this goes on without that. {error}")
        return current


def migrate_for_refresh(
    folder: ProjectFolder, current: Manifest, data: Any, progress: Progress, config: Config, *, refit: bool
) -> Manifest:
    """Migrate, and bring the file log up to date.

    The log waits for a refresh, since only then are the sources certain to be at hand and approved.
    """
    has_todays_log = FILE_LOG in current.tables and "wave" in folder.read_table(current.tables[FILE_LOG]).column_names
    if not has_todays_log:
        with progress.stage("Migrating"):
            log = FileLogBuilder(folder, current).file_log(data).as_table()
        name = folder.ensure_table(FILE_LOG, log.to_pylist(), lambda: log)
        current = current.model_copy(update={"tables": current.tables | {FILE_LOG: name}})
        if not needs_migration(current):
            return _publish(folder, current, current, [])
    if refit:
        return try_to_migrate(folder, current, progress)
    return migrate(folder, current, progress, config)


def carry_approvals_over(folder: ProjectFolder) -> None:
    """Approve for good what a project may use because this user wrote it here. Migrating ends that evidence."""
    approvals.grant(approvals.carried_over(folder.path), folder.path)


def recompute(
    folder: ProjectFolder, manifest: Manifest, progress: Progress | None = None, config: Config | None = None
) -> Manifest:
    """Return a version with its rows taken through today's stages, if an earlier format's computed them."""
    if not needs_migration(manifest):
        return manifest
    from topicflow.pipeline.compaction import cache_replaced_vectors
    from topicflow.pipeline.executors.local import run_stages
    from topicflow.pipeline.preparation import preparation_stages
    from topicflow.pipeline.row_stage import with_result
    from topicflow.pipeline.sampling import draw_sample
    from topicflow.pipeline.stages.assign import assign
    from topicflow.pipeline.stages.clarity import measure_clarity
    from topicflow.pipeline.topic_set import TopicSet

    stored_config = build_config(manifest.config)
    config = config or stored_config
    topics = TopicSet.of_version(folder, manifest, config)
    stages = preparation_stages(folder, config, manifest.resolved, topics.encoder)
    stages.append(assign(topics, manifest.resolved.unit, config.model))

    # The stored vectors spare the encoder, unless no checksum vouches for them.
    cache = topics.stored_model.cached_encoder
    for shard in manifest.shards:
        vectors = shard.stages.get("embed", "")
        if cache and manifest.checksums.get(vectors) and reduce(with_result, stages, shard).stages["embed"] != vectors:
            cache_replaced_vectors(Corpus(folder, [], []), [shard], cache)

    corpus = run_stages(Corpus.of_version(folder, manifest), stages, progress or Progress())
    if manifest.counts["documents"] > manifest.counts["skipped"]:
        topics = measure_clarity(topics, draw_sample(corpus, topics, config.model))
    settings = stored_config.model_dump(mode="json")
    return manifest.model_copy(
        update={"format": FORMAT, "config": settings, "shards": corpus.shards, "tables": topics.tables}
    )


def _publish(folder: ProjectFolder, migrated: Manifest, current: Manifest, notices: list[str]) -> Manifest:
    from topicflow.pipeline.stages.publish import publish_manifest, with_same_content

    manifest = with_same_content(migrated, "migration")
    manifest.restores = current.version
    return publish_manifest(folder, manifest, current, [], notices)


def _clear_leftovers(folder: ProjectFolder) -> None:
    """Take passwords out of the earlier versions, and delete any version whose expiry was cut short."""
    removed = set()
    for manifest in filter(needs_migration, folder.versions.readable()):
        if keys := stored_secrets(folder.path, manifest.version):
            folder.versions.write(manifest)
            removed.update(keys)
    for key in sorted(removed):
        notify(f"{key} held a password or a key, so it is no longer stored. Set it again without that.")
    for name in filter(_HALF_EXPIRED.fullmatch, names_in(folder.path, "versions")):
        delete(folder.path, f"{name}/manifest.json")

"""Rebuilding a version's damaged files from those that are whole, for `check --repair`."""

from dataclasses import dataclass, replace

import pyarrow as pa

from topicflow.config import CleanSettings, Config, SegmentSettings, build_config
from topicflow.embed.encoder import SentenceEncoder
from topicflow.errors import DamageError
from topicflow.exports.tables import REJECT_SCHEMA
from topicflow.models.base import TopicModel
from topicflow.models.common.persistence import write_model
from topicflow.pipeline import topic_tables
from topicflow.pipeline.auto_settings import store_boilerplate
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.local import run_stages
from topicflow.pipeline.factories import project_chat, unfitted_model
from topicflow.pipeline.fitting import fit_model
from topicflow.pipeline.junk_topics import without_junk
from topicflow.pipeline.preparation import preparation_stages
from topicflow.pipeline.sampling import draw_sample, sample_passages
from topicflow.pipeline.stages.assign import assign
from topicflow.pipeline.stages.clarity import measure_clarity
from topicflow.pipeline.stages.describe import describe
from topicflow.pipeline.stages.fit import stored_fit
from topicflow.pipeline.stages.score import evidence_for, score
from topicflow.pipeline.teaching import store_student
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.topic_tables import FITTED_TEXTS, WORD_FREQUENCIES
from topicflow.segmentation.methods import find_weights
from topicflow.store import cleanup
from topicflow.store.damage import damaged_files
from topicflow.store.folder import ProjectFolder
from topicflow.store.inventory import checksums_of
from topicflow.store.manifest import Manifest, ResolvedSettings
from topicflow.support.progress import Progress

# The kinds of table, by what makes them again.
_FROM_PUBLISHING = {"sizes"}
_FROM_FITTING = {FITTED_TEXTS, WORD_FREQUENCIES, "quotes", "stability"}
_FROM_DESCRIBING = {"descriptions", "map", "scores", "clarity"}

# Logs cannot be derived, but no topic depends on them, so a version goes on without their entries.
_LOGS = {"changes", "rejected", "files"}


@dataclass(frozen=True)
class Rebuilt:
    """A version that is whole again and ready to be published, and a sentence for each file that it took."""

    manifest: Manifest
    repairs: list[str]


def rebuild(folder: ProjectFolder, damaged: Manifest, progress: Progress) -> Rebuilt:
    """Make a version whole, or raise a `DamageError` for a file that cannot be derived."""
    faults = damaged_files(folder, damaged)
    lost = {name for name in damaged.files() if any(file in faults for file in folder.inventory.files_of(name))}
    for name in sorted(lost - _derivable(damaged)):
        raise DamageError(folder.path, name)
    for file in faults:
        if not file.startswith(f"{damaged.model}/"):
            cleanup.set_aside(folder.path, file)

    manifest = damaged.model_copy(deep=True)
    lost_kinds = {kind for kind, name in manifest.tables.items() if name in lost}
    logs = {manifest.tables[kind] for kind in lost_kinds & _LOGS} | lost.intersection(manifest.moves.values())
    if "rejected" in lost_kinds:
        manifest.tables["rejected"] = folder.ensure_table("rejected", [], REJECT_SCHEMA.empty_table)
    if "files" in lost_kinds:
        del manifest.tables["files"]
    if lost - logs - {manifest.tables[kind] for kind in _FROM_PUBLISHING}:
        _run_stages_again(folder, manifest, lost, lost_kinds, progress)

    repairs = [f"Rebuilt {name}." for name in sorted(lost - logs)]
    repairs.extend(f"{name} was a log, which cannot be rebuilt. It goes on without the lost entries." for name in logs)
    return Rebuilt(manifest, repairs)


def _derivable(manifest: Manifest) -> set[str]:
    """Return the files that a version could do without, or that its other files lead to."""
    kinds = _FROM_PUBLISHING | _FROM_FITTING | _FROM_DESCRIBING | _LOGS
    names = {name for kind, name in manifest.tables.items() if kind in kinds}
    names.update([manifest.model, *manifest.moves.values()])
    names.update(name for shard in manifest.shards for name in shard.stages.values())
    if manifest.resolved.segmenter_weights:
        names.add(manifest.resolved.segmenter_weights)
    if manifest.resolved.boilerplate:
        names.add(manifest.resolved.boilerplate)
    if manifest.resolved.student:
        names.add(manifest.resolved.student)
    return names


def _run_stages_again(
    folder: ProjectFolder, manifest: Manifest, lost: set[str], lost_kinds: set[str], progress: Progress
) -> None:
    """Go through the flow, making only what is lost, and put the names of the results in the manifest."""
    config, resolved = build_config(manifest.config), manifest.resolved
    topics = TopicSet.of_version(folder, manifest, config)
    chat = project_chat(folder, config, progress)
    if resolved.segmenter_weights in lost:
        _copy_segmenter_weights(folder, config.segment, resolved)
    if resolved.boilerplate in lost:
        _learn_boilerplate_again(folder, manifest, config.clean)
    if topics.encoder and resolved.student in lost:
        _teach_again(folder, manifest, config, topics.encoder, progress)
    stages = preparation_stages(folder, config, resolved, topics.encoder)
    corpus = run_stages(Corpus.of_version(folder, manifest), stages, progress)

    if manifest.model in lost or lost_kinds & _FROM_FITTING:
        fitted_rows = run_stages(_rows_of_last_fit(corpus, manifest), stages, progress)
        fitted_sample = sample_passages(fitted_rows, config.model.sample, unit=corpus.unit)
        junk = [topic for topic in topic_tables.read_added_topics(corpus.folder, manifest.tables) if topic.wordings]
        if manifest.model in lost:
            _check_can_fit_again(folder, manifest.model, config)
            texts = without_junk(fitted_sample, junk)
            model = fit_model(texts, config, resolved, topics.encoder, chat, progress, len(junk))
            _store_if_the_same(folder, manifest.model, model)
        tables = stored_fit(topics.stored_model, fitted_sample, junk, unit=corpus.unit).topic_set.tables
        if WORD_FREQUENCIES in lost_kinds:
            tables[WORD_FREQUENCIES] = _with_added_words(corpus, manifest, tables[WORD_FREQUENCIES])
        manifest.tables.update({kind: tables[kind] for kind in lost_kinds & _FROM_FITTING})

    topics = replace(topics, tables=manifest.tables)
    corpus = run_stages(corpus, [assign(topics, resolved.unit, config.model)], progress)
    manifest.shards = corpus.shards
    if lost_kinds & _FROM_DESCRIBING:
        sample = draw_sample(corpus, topics, config.model)
        topics = describe(corpus, topics, sample, config, chat, progress, manifest)
        topics = score(topics, evidence_for(topics, sample, config, resolved, chat, progress), config.score)
        topics = measure_clarity(topics, sample)
        manifest.tables.update({kind: topics.tables[kind] for kind in lost_kinds & _FROM_DESCRIBING})


def _copy_segmenter_weights(folder: ProjectFolder, options: SegmentSettings, resolved: ResolvedSettings) -> None:
    """Copy the weights into the project again. Their name is their hash, so other weights cannot pass for them."""
    name = str(resolved.segmenter_weights)
    weights = find_weights(options.method, options.weights, resolved.segmenter)
    if not weights or folder.keep_copy(weights, "models/segmenter") != name:
        raise DamageError(folder.path, name)


def _learn_boilerplate_again(folder: ProjectFolder, manifest: Manifest, settings: CleanSettings) -> None:
    """Learn from the rows of the run that did so first. The table's name is its hash, so no other can pass for it."""
    name = str(manifest.resolved.boilerplate)
    if store_boilerplate(_rows_that_gave(name, folder, manifest), settings) != name:
        raise DamageError(folder.path, name)


def _teach_again(
    folder: ProjectFolder, manifest: Manifest, config: Config, teacher: SentenceEncoder, progress: Progress
) -> None:
    """Teach the student likewise. Its name is the hash of its sample."""
    name = str(manifest.resolved.student)
    if store_student(_rows_that_gave(name, folder, manifest), config, manifest.resolved, teacher, progress) != name:
        raise DamageError(folder.path, name)


def _rows_that_gave(name: str, folder: ProjectFolder, manifest: Manifest) -> Corpus:
    """Return the rows of the first run that had a file, or else the version's own."""
    runs = [earlier for earlier in folder.versions.readable() if earlier.action == "run" and name in earlier.files()]
    return Corpus.of_version(folder, runs[0] if runs else manifest)


def _rows_of_last_fit(corpus: Corpus, manifest: Manifest) -> Corpus:
    """Return as many of the last fit's rows as are still stored."""
    folder = corpus.folder
    shards = [shard for shard in corpus.shards if not shard.since_fit] or corpus.shards
    for earlier in folder.versions.readable():
        is_fit = earlier.model == manifest.model and earlier.action in ("run", "refit")
        if is_fit and not any(folder.inventory.fault(shard.rows) for shard in earlier.shards):
            shards = earlier.shards
    return replace(corpus, shards=shards)


def _check_can_fit_again(folder: ProjectFolder, name: str, config: Config) -> None:
    """Raise a `DamageError` unless a new fit could be shown to be the lost one."""
    has_checksums = all(folder.inventory.checksums[file] for file in folder.inventory.files_of(name))
    if hasattr(unfitted_model(config), "llm") or not has_checksums:
        raise DamageError(folder.path, name)


def _store_if_the_same(folder: ProjectFolder, name: str, model: TopicModel) -> None:
    """Store a model that was fitted again, if its arrays are the lost ones to the bit, so that no document moves."""
    recorded = {file: folder.inventory.checksums[file] for file in folder.inventory.files_of(name)}
    arrays = [file for file in recorded if file.endswith(".safetensors")]
    with folder.storing(name) as scratch:
        write_model(scratch, model.as_saved())
        checksums = checksums_of(scratch, name)
        if any(checksums.get(file) != recorded[file] for file in arrays):
            raise DamageError(folder.path, name)


def _with_added_words(corpus: Corpus, manifest: Manifest, fitted_words: str) -> str:
    """Return the table of word frequencies, with the texts of any topics that were added after the fit."""
    folder = corpus.folder
    ids = topic_tables.ids_of_added_topics(folder, manifest.tables)
    if not ids:
        return fitted_words

    def make() -> pa.Table:
        members = sample_passages(corpus, 0, unit=corpus.unit, always=ids)
        return topic_tables.word_table(members, folder.read_table(fitted_words))

    return folder.ensure_table(WORD_FREQUENCIES, [fitted_words, sorted(ids)], make)

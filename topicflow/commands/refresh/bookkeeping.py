"""What a refresh that changes no row still has to remember: a new source or file, and rows that it could not read."""

from pathlib import Path

from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.stages.ingest.file_log import FileLog, read_file_log
from topicflow.readers.document import InputSettings
from topicflow.store.manifest import Manifest, Source


def record_input(corpus: Corpus, current: Manifest, notices: list[str], *, read_all: bool) -> None:
    """Publish the same rows and topics with this input's sources and rejects, unless those are already recorded.

    `read_all` says that every source was read, so that a reject which did not come up again is gone.
    """
    sources_differ = _settings_by_path(corpus.sources) != _settings_by_path(current.sources)
    if not (sources_differ or _has_new_files(corpus, current) or _rejects_differ(corpus, current, read_all)):
        return

    # Imported only now, since publishing loads what draws the report.
    from topicflow.pipeline.stages.publish import publish_manifest, store_input_tables, with_same_content

    manifest = with_same_content(current, "refresh")
    manifest.sources = corpus.sources
    manifest.tables |= store_input_tables(corpus)
    publish_manifest(corpus.folder, manifest, current, [], notices)


def _settings_by_path(sources: list[Source]) -> dict[str, InputSettings]:
    return {path: InputSettings(**source.settings) for source in sources for path in source.paths}


def _has_new_files(corpus: Corpus, current: Manifest) -> bool:
    """Return whether a file's bytes are new to the log, which needs their time to know them for old later."""
    log = read_file_log(corpus.folder, current)
    if log is None or corpus.file_log is None:
        return False
    states = {None, *(entry.state for entry in log.files)}
    checksums = {entry.checksum for entry in log.files}
    files = FileLog.of_table(corpus.file_log).files
    return any(entry.state not in states and entry.checksum not in checksums for entry in files)


def _rejects_differ(corpus: Corpus, current: Manifest, read_all: bool) -> bool:
    """Return whether the version's list of skipped rows is out of date."""
    stored = corpus.folder.read_table(current.tables["rejected"]).to_pylist()
    # By name, since the same file is given by a relative path and recorded by an absolute one.
    before = {(Path(row["source"]).name, row["place"]) for row in stored}
    now = {(Path(reject.source).name, reject.place) for reject in corpus.rejects or []}
    return now != before if read_all else not now <= before

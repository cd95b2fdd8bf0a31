"""Finding the version that a file was exported from, so that only what the user changed counts as an edit."""

from dataclasses import dataclass
from typing import NamedTuple

from topicflow.commands.edit.from_file.sheet import DocumentRow, Sheet, as_topic_id, without_escape
from topicflow.errors import DamageError
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

# Users change topics and names, and leave scores alone, so a row's score outweighs the other two together.
_SCORE_WEIGHT = 3

# Once a row with one changed cell has been fed in, it agrees as well with the versions after. This breaks the tie,
# so that feeding it again does not move the document back.
_FED_BEFORE_WEIGHT = 0.5


class Assigned(NamedTuple):
    """A document's topic and score in some version."""

    topic: int | None
    score: float | None


@dataclass(frozen=True)
class Version:
    """The names of a version's live topics, and what it gave each document."""

    names: dict[int, str]
    documents: dict[str, Assigned]


def read_version(folder: ProjectFolder, manifest: Manifest) -> Version:
    """Read what an export of a version would have said."""
    documents = {}
    for shard in manifest.shards:
        ids = folder.read_table(shard.rows, ["id"])["id"].to_pylist()
        results = folder.read_table(shard.stages["assign"], ["topic", "score"]).to_pydict()
        for row in shard.live_rows():
            documents[ids[row]] = Assigned(results["topic"][row], results["score"][row])
    return Version(_names(manifest), documents)


def find_origin(folder: ProjectFolder, current: Manifest, now: Version, sheet: Sheet) -> Version:
    """Return the kept version that agrees with the most cells of a file; of equals, the newest."""
    best = now
    best_agreement = _agreement(now, now, sheet)
    version = now
    shards = current.shards
    for manifest in reversed(folder.versions.readable()):
        if manifest.shards != shards:
            try:
                version = read_version(folder, manifest)
            except DamageError:
                continue
            shards = manifest.shards
        elif _names(manifest) != version.names:
            version = Version(_names(manifest), version.documents)
        else:
            continue
        agreement = _agreement(version, now, sheet)
        if agreement > best_agreement:
            best = version
            best_agreement = agreement
    return best


def has_other_score(row: DocumentRow, assigned: Assigned, sheet: Sheet) -> bool:
    """Return whether a row has a score, and that is not the one that was assigned."""
    if row.score is None:
        return False
    return assigned.score is None or abs(row.score - assigned.score) > sheet.score_precision


def _names(manifest: Manifest) -> dict[int, str]:
    return {topic.id: topic.name for topic in manifest.live_topics}


def _agreement(version: Version, now: Version, sheet: Sheet) -> float:
    """Weigh the file's topics, names and scores that are those of a version."""
    names = set(version.names.values())
    agreement = 0.0
    for topic_row in sheet.topics:
        topic_id = as_topic_id(topic_row.topic)
        if topic_id in version.names and version.names[topic_id] == without_escape(topic_row.name, names):
            agreement += 1
    for row in sheet.documents:
        document_id = without_escape(row.id, version.documents)
        assigned = version.documents.get(document_id)
        if assigned is None or assigned.topic is None:
            continue
        has_topic = as_topic_id(row.topic) == assigned.topic
        has_name = without_escape(row.name, names) == version.names[assigned.topic]
        agreement += [has_topic, has_name].count(True)
        if row.score is not None and not has_other_score(row, assigned, sheet):
            agreement += _SCORE_WEIGHT
        has_moved_since = document_id in now.documents and now.documents[document_id].topic != assigned.topic
        if has_moved_since and has_topic != has_name and row.topic and row.name:
            agreement += _FED_BEFORE_WEIGHT
    return agreement

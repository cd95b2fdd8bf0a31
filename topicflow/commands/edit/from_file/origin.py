"""Finding the version that a file was exported from, so that only what the user changed counts as an edit."""

from dataclasses import dataclass
from typing import NamedTuple

from topicflow.commands.edit.from_file.sheet import DocumentRow, Sheet, as_topic_id, without_escape
from topicflow.errors import DamageError
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

# Exports have four decimals. A spreadsheet may have saved fewer, but one decimal would match anything.
_MOST_DECIMALS = 4
_FEWEST_DECIMALS = 2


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
    most_agreements = _agreements(now, sheet)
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
        agreements = _agreements(version, sheet)
        if agreements > most_agreements:
            best = version
            most_agreements = agreements
    return best


def has_other_score(row: DocumentRow, assigned: Assigned) -> bool:
    """Return whether a row has a score, and that is not the one that was assigned."""
    typed = row.score.replace(",", ".")
    try:
        score = float(typed)
    except ValueError:
        return False
    n_decimals = min(max(len(typed.partition(".")[2]), _FEWEST_DECIMALS), _MOST_DECIMALS)
    return assigned.score is None or abs(score - assigned.score) > 10**-n_decimals


def _names(manifest: Manifest) -> dict[int, str]:
    return {topic.id: topic.name for topic in manifest.live_topics}


def _agreements(version: Version, sheet: Sheet) -> int:
    """Count the file's topics, names and scores that are those of a version."""
    names = set(version.names.values())
    count = 0
    for topic_row in sheet.topics:
        topic_id = as_topic_id(topic_row.topic)
        if topic_id in version.names and version.names[topic_id] == without_escape(topic_row.name, names):
            count += 1
    for row in sheet.documents:
        assigned = version.documents.get(without_escape(row.id, version.documents))
        if assigned is None or assigned.topic is None:
            continue
        has_topic = as_topic_id(row.topic) == assigned.topic
        has_name = without_escape(row.name, names) == version.names[assigned.topic]
        has_score = bool(row.score) and not has_other_score(row, assigned)
        count += [has_topic, has_name, has_score].count(True)
    return count

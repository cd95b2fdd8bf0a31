"""`edit --name-afresh`: new names for all the topics that the user has not named."""

from topicflow.config import build_config
from topicflow.pipeline.changes import Change
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.factories import project_chat
from topicflow.pipeline.migrate import migrate
from topicflow.pipeline.stages.publish import publish_manifest
from topicflow.pipeline.topic_set import TopicSet
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.support.notices import collect_notices
from topicflow.support.progress import Progress

# Starts the detail of each entry that this command logs, and so tells it from a user's rename.
_DETAIL = "named afresh"


def name_topics_afresh(folder: ProjectFolder, progress: Progress) -> Manifest:
    """Name the topics as a new project's would be, and publish the result. Names of keywords become phrases."""
    from topicflow.pipeline.flow import build_version

    with folder.updating() as current, collect_notices() as notices:
        current = migrate(folder, current, progress)
        config = build_config(current.config)
        if config.describe.names == "keywords":
            config = build_config(current.config, {"describe.names": "phrases"})
        corpus = Corpus.of_version(folder, current)
        topics = TopicSet.of_version(folder, current, config)
        kept = named_by_user(folder, current)
        for topic in topics.assigner.live:
            if topic.id not in kept:
                name, description = topics.model.proposed_heading(topic.clusters[0])
                topics = topics.with_edit(topic.id, name=name, description=description)

        topics = topics.without_table("descriptions")
        chat = project_chat(folder, config, progress)
        manifest = build_version("edit", corpus, topics, config, current.resolved, chat, progress, current)
        changes = [
            Change("renamed", old.id, detail=f"{_DETAIL}; was {old.name}")
            for old, new in zip(current.topics, manifest.topics, strict=True)
            if old.name != new.name
        ]
        return publish_manifest(folder, manifest, current, changes, notices)


def named_by_user(folder: ProjectFolder, manifest: Manifest) -> set[int]:
    """Return the ids of the guided and renamed topics. A merge also marks a topic as edited, but gives it no name."""
    log = folder.read_table(manifest.tables["changes"]).to_pylist()
    renamed = {row["topic"] for row in log if row["change"] == "renamed" and not row["detail"].startswith(_DETAIL)}
    merged_into = {topic_id for row in log if row["change"] == "merged" for topic_id in row["related"]}
    created = {row["topic"] for row in log if row["change"] == "created"}
    only_merged = merged_into - renamed - created
    return {topic.id for topic in manifest.topics if topic.guide or (topic.edited and topic.id not in only_merged)}

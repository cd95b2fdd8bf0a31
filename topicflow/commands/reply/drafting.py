"""Having a language model draft a reply, steered by the words of the conversation's topic."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from topicflow.commands.assign import Predictor
from topicflow.commands.reply.conversations import EMPTY, latest_turns
from topicflow.config import Config, build_config
from topicflow.errors import ConfigError
from topicflow.llm.chat import Chat
from topicflow.notices import notify
from topicflow.outputs.sharing import SharedTables
from topicflow.outputs.tables import Rows, Tables
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.factories import make_chat
from topicflow.readers.document import Document
from topicflow.replying.drafts import MAX_TURNS, draft_request
from topicflow.store.folder import ProjectFolder

DRAFT_COLUMNS = ["id", "reply", "topic", "topic_name", "steering", "skipped"]

# A conversation's topic is that of its latest turns, since it may have moved on from the first.
_TOPIC_TURNS = 3

_NO_ANSWER = "no answer from the language model"


@dataclass(frozen=True)
class ConversationTopic:
    """A conversation's topic in a project, and the words that steer its reply."""

    id: int | None = None
    name: str | None = None
    words: tuple[str, ...] = ()


def draft_replies(documents: Sequence[Document], project: Path | None, config: Config, progress: Progress) -> Rows:
    """Return a row with a drafted reply to each conversation. With a `project`, its topics steer the drafts."""
    conversations = latest_turns(documents, config, MAX_TURNS)
    topics = conversation_topics(conversations, project) if project else [ConversationTopic()] * len(conversations)
    chat = make_chat(config, progress)
    steering = "prompt" if config.llm.endpoint else "prompt and bias"
    if project and config.llm.endpoint:
        notify("Through an endpoint, the topic's words are only named in the prompt. The bias needs a local model.")

    rows = []
    for document, turns, topic, draft in zip(
        documents, conversations, topics, _drafts(chat, conversations, topics), strict=True
    ):
        row = {"id": document.id, "reply": draft, "topic": topic.id, "topic_name": topic.name}
        row["steering"] = steering if topic.words else None
        row["skipped"] = None
        if draft is None:
            row["skipped"] = _NO_ANSWER if turns else EMPTY
        rows.append(row)
    return Rows(DRAFT_COLUMNS, rows)


def conversation_topics(conversations: Sequence[list[str]], project: Path) -> list[ConversationTopic]:
    """Find each conversation's topic. It has words only if it is a confident one, and is not ignored."""
    folder = ProjectFolder(project.absolute())
    manifest = folder.current()
    rows_by_id = {row["topic"]: row for row in SharedTables(Tables(folder, manifest)).get("topics").rows}
    predictor = Predictor(folder, manifest, build_config(manifest.config))
    topics = []
    for assigned in predictor.assign_texts(["\n".join(turns[-_TOPIC_TURNS:]) for turns in conversations]):
        row = rows_by_id.get(assigned["topic"])
        if row is None:
            topics.append(ConversationTopic())
            continue
        words = row["keywords"] if assigned["confident"] and not row["ignored"] else ()
        topics.append(ConversationTopic(row["topic"], manifest.topics[row["topic"]].name, tuple(words)))
    return topics


def _drafts(chat: Chat, conversations: Sequence[list[str]], topics: Sequence[ConversationTopic]) -> list[str | None]:
    """Ask for a reply to each conversation that has any turns."""
    requests = {}
    for position, (turns, topic) in enumerate(zip(conversations, topics, strict=True)):
        if turns:
            requests[position] = draft_request([chat.excerpt(turn) for turn in turns], topic.words)
    answers = chat.ask("Drafting", list(requests.values()), lambda position, text: text)
    if answers and not any(answers):
        raise ConfigError(f"No reply could be drafted: {chat.problem}")
    chat.report()
    by_position = dict(zip(requests, answers, strict=True))
    return [by_position.get(position) for position in range(len(conversations))]

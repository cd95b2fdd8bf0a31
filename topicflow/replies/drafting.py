"""`reply --draft`: have a language model write a reply, steered by the words of the conversation's topic."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from topicflow.config import Config, build_config
from topicflow.errors import ConfigError
from topicflow.exports.sharing import SharedTables
from topicflow.exports.tables import Rows, Tables
from topicflow.llm.chat import Chat, quoted
from topicflow.llm.protocol import Request
from topicflow.pipeline.assign import Predictor
from topicflow.pipeline.factories import make_chat
from topicflow.readers.document import Document
from topicflow.replies.conversations import EMPTY, latest_turns
from topicflow.store.folder import ProjectFolder
from topicflow.support.notices import notify
from topicflow.support.progress import Progress

_DRAFT_COLUMNS = ["id", "reply", "topic", "topic_name", "steering", "skipped"]

# A conversation's topic is that of its latest turns, since it may have moved on from the first.
_TOPIC_TURNS = 3

_NO_ANSWER = "no answer from the language model"

# The latest turns that the language model reads. The number is odd, so that they start and end with the other side.
MAX_TURNS = 5

# The strength of the `WordBias` towards topic words. Much more makes a reply a list of those words.
_BIAS = 3.0

# Room for two sentences.
_REPLY_TOKENS = 48

_INSTRUCTION = "You are one side of a conversation. Write your next message, in one or two short sentences."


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
    return Rows(_DRAFT_COLUMNS, rows)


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


def draft_request(turns: Sequence[str], topic_words: Sequence[str], bias: float = _BIAS) -> Request:
    """Ask for the turn that follows these, of which the last is the other side's."""
    instruction = _INSTRUCTION
    if topic_words:
        instruction += f" The conversation is about {', '.join(map(quoted, topic_words))}."
    if len(turns) % 2 == 0:
        # The replier spoke first, and many chat templates refuse that.
        turns = turns[1:]
    return Request(instruction, tuple(turns), max_tokens=_REPLY_TOKENS, favoured=tuple(topic_words), bias=bias)

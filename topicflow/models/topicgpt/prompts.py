"""TopicGPT-style prompting (Pham et al. 2024): propose topics from texts, refine the list, and assign with a quote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from topicflow.llm.chat import Chat, quoted
from topicflow.llm.headings import DATA_ONLY, as_name
from topicflow.llm.protocol import Request
from topicflow.models.common.fitted import Embed
from topicflow.text.cleaning.masking import mask_personal

# The text of the worked example for both proposing and quoting.
_SPORT_TEXT = "The hosts won the final on penalties after a goalless draw."
# Texts and their topics, which show the model how broad a topic should be.
_WORKED_EXAMPLES = {
    _SPORT_TEXT: "Sport",
    "Sprinkle the dough with flour and bake it for twenty minutes.": "Cooking",
}

# A prompt lists only this many of the commonest topics, so that it stays short.
_MAX_LISTED_TOPICS = 60
# After this many texts in a row with no new topic, more reading is unlikely to find one.
_PATIENCE = 100
# Topics whose names are less similar than this are not worth a question about merging them.
_MIN_MERGE_SIMILARITY = 0.5
# Each topic is compared with only this many others, which bounds the calls with any encoder.
_MERGE_CANDIDATES = 2
# A topic proposed for a smaller share of the texts is too rare to keep.
_MIN_TOPIC_SHARE = 0.01
# A topic proposed for one text alone is too rare, however few texts were read.
_MIN_TOPIC_TEXTS = 2
# A shorter quote would be in almost any text. Counting bytes lets two Chinese characters through.
_MIN_QUOTE_BYTES = 4


@dataclass(eq=False)
class Proposal:
    """A candidate topic, with the `rows` of the texts that it was proposed for.

    One that the user has `supplied` is never merged into another, or dropped for being rare.
    """

    name: str
    description: str = ""
    supplied: bool = False
    rows: list[int] = field(default_factory=list)


def generate(
    chat: Chat, texts: Sequence[str], seeds: Sequence[Proposal], instructions: str, parent: str = ""
) -> list[Proposal]:
    """Propose topics by reading one text at a time, with the topics so far in the prompt.

    With a `parent`, the topics are subtopics of that one.
    """
    topics = {seed.name.casefold(): seed for seed in seeds}
    texts_since_new_topic = 0
    for row in chat.track("Proposing", range(len(texts))):
        request = _proposal_request(chat.excerpt(texts[row]), list(topics.values()), instructions, parent)
        name = chat.ask("Proposing", [request], lambda _, reply: as_name(reply))[0]
        if not name or name.casefold() in ("none", parent.casefold()):
            continue
        key = name.casefold()
        if key in topics:
            texts_since_new_topic += 1
        else:
            topics[key] = Proposal(name)
            texts_since_new_topic = 0
        topics[key].rows.append(row)
        if texts_since_new_topic >= _PATIENCE:
            break
    return list(topics.values())


def _proposal_request(text: str, topics: list[Proposal], instructions: str, parent: str) -> Request:
    """Build the request for one text's topic, which offers the topics so far."""
    kind = f"subtopic of {quoted(parent)}" if parent else "broad topic"
    instruction = f"Name the {kind} of a text in one to three words, or None if it has none. {DATA_ONLY} {instructions}"
    listed_names = "; ".join(topic.name for topic in _topics_to_list(topics))
    if listed_names:
        instruction += f"\nUse one of these if it fits well, and otherwise a new one: {listed_names}."

    turns = []
    if not parent:
        for example_text, example_name in _WORKED_EXAMPLES.items():
            turns += [f"Text: {quoted(example_text)}\nIts {kind}?", example_name]
    turns.append(f"Text: {quoted(text)}\nIts {kind}?")
    return Request(instruction, tuple(turns), max_tokens=12)


def _topics_to_list(topics: list[Proposal]) -> list[Proposal]:
    """Choose the topics that a prompt has room for: the user's, and then the commonest."""
    ranked = sorted(topics, key=lambda topic: (not topic.supplied, -len(topic.rows)))
    chosen = ranked[:_MAX_LISTED_TOPICS]
    # They keep their order of arrival, so that a prompt starts as the last one did and a model can reuse its work.
    return [topic for topic in topics if topic in chosen]


def refine(chat: Chat, topics: list[Proposal], embed: Embed, most: int | None = None) -> list[Proposal]:
    """Merge the topics that the model calls the same. Then keep the first `most`, or else drop the rare ones."""
    merged = _merge_duplicates(chat, _supplied_then_commonest(topics), embed)
    ranked = _supplied_then_commonest(merged)
    if most:
        return ranked[:most]
    n_texts = sum(len(topic.rows) for topic in ranked)
    min_texts = max(_MIN_TOPIC_TEXTS, _MIN_TOPIC_SHARE * n_texts)
    frequent = [topic for topic in ranked if topic.supplied or len(topic.rows) >= min_texts]
    return frequent or ranked


def _supplied_then_commonest(topics: list[Proposal]) -> list[Proposal]:
    """Order topics with the user's first, as they were given, and then the others from commonest to rarest."""
    supplied = [topic for topic in topics if topic.supplied]
    proposed = [topic for topic in topics if not topic.supplied]
    proposed.sort(key=lambda topic: -len(topic.rows))
    return supplied + proposed


def _merge_duplicates(chat: Chat, topics: list[Proposal], embed: Embed) -> list[Proposal]:
    """Merge each proposed topic into an earlier, similar one if the model says that they are the same."""
    vectors = embed([f"{topic.name} {topic.description}".strip() for topic in topics])
    similarities = vectors @ vectors.T
    kept: list[int] = []
    for position, topic in enumerate(chat.track("Refining", topics)):
        candidates = [] if topic.supplied else _merge_candidates(similarities[position], kept)
        for candidate in candidates:
            if _are_same_topic(chat, topics[candidate].name, topic.name):
                topics[candidate].rows.extend(topic.rows)
                break
        else:
            kept.append(position)
    return [topics[position] for position in kept]


def _merge_candidates(similarities: np.ndarray, kept: list[int]) -> list[int]:
    """Return the few `kept` topics that are most like one topic, given its (topics,) similarities."""
    nearest = sorted(kept, key=lambda other: -similarities[other])[:_MERGE_CANDIDATES]
    return [other for other in nearest if similarities[other] > _MIN_MERGE_SIMILARITY]


def _are_same_topic(chat: Chat, first_name: str, second_name: str) -> bool:
    """Ask the model whether two names mean one topic. A failed question counts as no."""
    turns = (
        _same_topic_question("Films", "Cinema"),
        "yes",
        _same_topic_question("Rail travel", "Air travel"),
        "no",
        _same_topic_question(first_name, second_name),
    )
    request = Request(f"Answer yes or no. {DATA_ONLY}", turns, options=("no", "yes"), max_tokens=8)
    choice = chat.choose("Refining", [request])[0]
    return choice is not None and request.options[choice.option] == "yes"


def _same_topic_question(first_name: str, second_name: str) -> str:
    return f"Are {quoted(first_name)} and {quoted(second_name)} the same topic?"


def assign(chat: Chat, texts: Sequence[str], topics: Sequence[Proposal], instructions: str) -> np.ndarray:
    """Ask for each text's topic, and return (texts,) positions in `topics`.

    A text has -1 where the model named none of them, even when asked again.
    """
    topic_list = "\n".join(_list_entry(topic) for topic in topics)
    instruction = (
        f"Choose the topic of a text. Answer with its name alone. {DATA_ONLY} {instructions}\nTopics:\n{topic_list}"
    )
    names = tuple(topic.name for topic in topics)
    requests = []
    for text in texts:
        question = f"Text: {quoted(chat.excerpt(text))}\nIts topic?"
        requests.append(Request(instruction, (question,), options=names, max_tokens=24))
    choices = chat.choose("Assigning", requests)
    return np.array([choice.option if choice else -1 for choice in choices], np.int64)


def _list_entry(topic: Proposal) -> str:
    """Write a topic as a line of a prompt's list. Only a description that the user gave is shown."""
    if topic.supplied and topic.description:
        return f"- {topic.name}: {topic.description}"
    return f"- {topic.name}"


def supporting_quotes(chat: Chat, texts: Sequence[str], names: Sequence[str]) -> list[tuple[int, int] | None]:
    """Ask which words of each text show its topic, and return their (start, end) offsets.

    A text has None unless the words really are in it.
    """
    instruction = f"Copy two to eight consecutive words from the text, exactly. {DATA_ONLY}"
    example_turns = (_quote_question(_SPORT_TEXT, _WORKED_EXAMPLES[_SPORT_TEXT]), "won the final on penalties")
    requests = []
    for text, name in zip(texts, names, strict=True):
        question = _quote_question(mask_personal(text)[: chat.settings.document_characters], name)
        requests.append(Request(instruction, (*example_turns, question), max_tokens=20))
    return chat.ask("Quoting", requests, lambda position, reply: find_quote(reply, texts[position]))


def _quote_question(text: str, name: str) -> str:
    return f"Text: {quoted(text)}\nWhich words of the text show that it is about {quoted(name)}?"


def find_quote(quote: str, text: str) -> tuple[int, int]:
    """Return the (start, end) offsets of a quote in a text. Raise ValueError, worded for the model, if it is absent.

    Letter case and spacing may differ, and nothing else.
    """
    words = quote.strip(" \"'“”….").replace('\\"', '"').split()
    pattern = r"\s+".join(map(re.escape, words))
    match = re.search(pattern, text, re.IGNORECASE)
    if not match or len(match[0].encode()) < _MIN_QUOTE_BYTES:
        raise ValueError("Those words are not in the text. Copy some that are.")
    return match.span()

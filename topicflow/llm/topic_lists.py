"""TopicGPT-style prompting (Pham et al. 2024): propose topics from texts, refine the list, and assign with a quote."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from topicflow.llm.chat import Chat, quoted
from topicflow.llm.headings import DATA_ONLY, as_name
from topicflow.llm.protocol import Request

Embed = Callable[[Sequence[str]], np.ndarray]

_SHOWN = (
    ("The hosts won the final on penalties after a goalless draw.", "Sport"),
    ("Sprinkle the dough with flour and bake it for twenty minutes.", "Cooking"),
)
_MOST_LISTED, _PATIENCE = 60, 100
_SIMILAR, _RARE = 0.5, 0.01


@dataclass(eq=False)
class Proposal:
    """`rows` are the texts that it was proposed for. One that the user has `given` is never merged away or dropped."""

    name: str
    description: str = ""
    given: bool = False
    rows: list[int] = field(default_factory=list)


def generate(
    chat: Chat, texts: Sequence[str], seeds: Sequence[Proposal], instructions: str, parent: str = ""
) -> list[Proposal]:
    """One text at a time, each shown the topics so far. With a `parent`, the topics are subtopics of that one."""
    topics, repeats = {seed.name.casefold(): seed for seed in seeds}, 0
    kind = f"subtopic of {quoted(parent)}" if parent else "broad topic"
    shown = [turn for text, name in _SHOWN * (not parent) for turn in (f"Text: {quoted(text)}\nIts {kind}?", name)]
    for row in chat.track("Proposing", range(len(texts))):
        # In the order of their coming, so that a prompt starts as the one before it did.
        frequent = sorted(topics.values(), key=lambda topic: (not topic.given, -len(topic.rows)))[:_MOST_LISTED]
        listed = "; ".join(topic.name for topic in topics.values() if topic in frequent)
        instruction = (
            f"Name the {kind} of a text in one to three words, or None if it has none. {DATA_ONLY} {instructions}"
            + f"\nUse one of these if it fits well, and otherwise a new one: {listed}." * bool(listed)
        )
        request = Request(
            instruction, (*shown, f"Text: {quoted(chat.excerpt(texts[row]))}\nIts {kind}?"), max_tokens=12
        )
        (name,) = chat.ask("Proposing", [request], lambda _, reply: as_name(reply))
        if name and name.casefold() not in ("none", parent.casefold()):
            repeats = repeats + 1 if name.casefold() in topics else 0
            topics.setdefault(name.casefold(), Proposal(name)).rows.append(row)
        if repeats >= _PATIENCE:
            break
    return list(topics.values())


def refine(chat: Chat, topics: list[Proposal], embed: Embed, most: int | None = None) -> list[Proposal]:
    """Merge the near pairs that the model calls the same, drop rare topics, and keep at most `most`."""
    topics = sorted(topics, key=lambda topic: (not topic.given, 0 if topic.given else -len(topic.rows)))
    vectors = embed([f"{topic.name} {topic.description}".strip() for topic in topics])
    cosines = vectors @ vectors.T
    kept: list[int] = []
    for at, topic in enumerate(chat.track("Refining", topics)):
        # Each is offered its two nearest among the commoner ones, which bounds the calls with any encoder.
        near = [
            other for other in sorted(kept, key=lambda other: -cosines[at, other])[:2] if cosines[at, other] > _SIMILAR
        ]
        twin = None if topic.given else next((o for o in near if _are_same(chat, topics[o].name, topic.name)), None)
        kept.append(at) if twin is None else topics[twin].rows.extend(topic.rows)
    left = sorted(
        (topics[at] for at in kept), key=lambda topic: (not topic.given, 0 if topic.given else -len(topic.rows))
    )
    least = max(2, _RARE * sum(len(topic.rows) for topic in left))
    return left[:most] if most else [topic for topic in left if topic.given or len(topic.rows) >= least] or left


def _are_same(chat: Chat, one: str, other: str) -> bool:
    def question(a: str, b: str) -> str:
        return f"Are {quoted(a)} and {quoted(b)} the same topic?"

    turns = question("Films", "Cinema"), "yes", question("Rail travel", "Air travel"), "no", question(one, other)
    (choice,) = chat.choose("Refining", [Request(f"Answer yes or no. {DATA_ONLY}", turns, ("no", "yes"), 8)])
    return bool(choice and choice.option)


def assign(chat: Chat, texts: Sequence[str], topics: Sequence[Proposal], instructions: str) -> np.ndarray:
    """Each text's position in `topics`, or -1 where the model named none of them, even when asked again."""
    listed = "\n".join(f"- {t.name}" + f": {t.description}" * bool(t.given and t.description) for t in topics)
    instruction = (
        f"Choose the topic of a text. Answer with its name alone. {DATA_ONLY} {instructions}\nTopics:\n{listed}"
    )
    names = tuple(topic.name for topic in topics)
    requests = [Request(instruction, (f"Text: {quoted(chat.excerpt(text))}\nIts topic?",), names, 24) for text in texts]
    return np.array([choice.option if choice else -1 for choice in chat.choose("Assigning", requests)], np.int64)


def supporting_quotes(chat: Chat, texts: Sequence[str], names: Sequence[str]) -> list[tuple[int, int] | None]:
    """The span of words in each text that the model gives for its topic. None unless they really are in the text."""

    def question(text: str, name: str) -> str:
        return f"Text: {quoted(text)}\nWhich words of the text show that it is about {quoted(name)}?"

    instruction = f"Copy two to eight consecutive words from the text, exactly. {DATA_ONLY}"
    shown, limit = (question(*_SHOWN[0]), "won the final on penalties"), chat.settings.document_characters
    requests = [
        Request(instruction, (*shown, question(t[:limit], n)), max_tokens=20) for t, n in zip(texts, names, strict=True)
    ]
    return chat.ask("Quoting", requests, lambda at, reply: find_quote(reply, texts[at]))


def find_quote(quote: str, text: str) -> tuple[int, int]:
    """Letter case and spacing may differ, and nothing else."""
    words = quote.strip(" \"'“”….").replace('\\"', '"').split()
    found = re.search(r"\s+".join(map(re.escape, words)), text, re.IGNORECASE)
    if not found or len(found[0].encode()) < 4:
        raise ValueError("Those words are not in the text. Copy some that are.")
    return found.span()

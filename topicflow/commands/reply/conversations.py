"""Reading conversations as turns, and the replies to choose among."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from topicflow.cleaning.cleaner import Cleaner
from topicflow.config import Config
from topicflow.errors import InputError, TextColumnError
from topicflow.notices import notify
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.sources import read_documents
from topicflow.text.sentences import pieces

# Why a conversation gets no reply.
EMPTY = "empty"


@dataclass(frozen=True)
class Candidate:
    """A possible reply. Its `id` is a stock answer's own, or its position in a record's `candidates`."""

    id: str
    text: str


def turns_of(document: Document, config: Config) -> list[str]:
    """Return a conversation's turns, without blank ones. A text with no units is one message, and is cleaned."""
    if document.unit_starts is None:
        turns = [Cleaner(config.clean).clean_text(document.text).text]
    else:
        turns = pieces(document.text, _turn_starts(document.unit_starts, document.speakers))
    return [turn.strip() for turn in turns if turn.strip()]


def _turn_starts(unit_starts: list[int], speakers: list[str | None] | None) -> list[int]:
    """Return the offsets at which turns start. A transcript's units are sentences, so one speaker's are joined."""
    if not speakers:
        return unit_starts
    starts = []
    for start, speaker, previous in zip(unit_starts, speakers, [None, *speakers], strict=False):
        if speaker is None or speaker != previous:
            starts.append(start)
    return starts


def latest_turns(documents: Sequence[Document], config: Config, most: int) -> list[list[str]]:
    """Return the last `most` turns of each conversation, and say how many conversations had more."""
    conversations = [turns_of(document, config) for document in documents]
    if n_cut := sum(len(turns) > most for turns in conversations):
        notify(f"{n_cut} conversation(s) have over {most} turns. Only the latest {most} are read.")
    return [turns[-most:] for turns in conversations]


def stock_answers(answers: Any) -> list[Candidate]:
    """Read stock answers: a row of a table each, or a line of a text file."""
    try:
        documents = list(read_documents(answers, InputSettings(split="line", speaker_lines=False)))
    except TextColumnError as error:
        raise InputError(f"{error} That flag is for the conversations: in --answers, call the column `text`.") from None
    candidates = [Candidate(document.id, document.text) for document in documents if document.text.strip()]
    if not candidates:
        raise InputError("--answers holds no text. Give a table with a `text` column, or one answer on each line.")
    if len(candidates) < len(documents):
        notify(f"{len(documents) - len(candidates)} stock answer(s) are blank, and are left out.")
    return candidates


def own_candidates(document: Document) -> list[Candidate]:
    """Return the candidates that a record lists."""
    where = f"{document.source}, {document.place}"
    texts = document.meta.get("candidates")
    if texts is None:
        raise InputError(
            f"{where}: there is nothing to choose from. Give --answers FILE, or a list `candidates` in each record."
        )
    is_list_of_texts = isinstance(texts, list) and all(isinstance(text, str) and text.strip() for text in texts)
    if not is_list_of_texts or not texts:
        raise InputError(f"{where}: `candidates` must be a list of one or more texts, none of them blank.")
    return [Candidate(str(position), text) for position, text in enumerate(texts)]

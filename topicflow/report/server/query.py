"""What the page asks of a list of documents, and the spans of text that a search finds."""

from dataclasses import dataclass, fields
from datetime import date
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

# More than anyone types, and few enough words for the index to answer at once.
_LONGEST_SEARCH = 1000

# Bounds the size of one answer.
_LARGEST_PAGE = 200


class Query(BaseModel):
    """The filters, order and page of a list of documents. A document must meet every filter that is given.

    Attributes:
        topic: Its topic. Where the model was fitted on segments, that of any of its segments. In a search, that of
            a passage or mention that is found.
        mention: A sentiment, or "any", with which it mentions `topic`, which need not be its main one, or any topic.
        subtopic: Its subtopic.
        search: Words that it has, or with the `mode` "meaning", what it is about.
        first_day: The earliest day that it may be dated.
        last_day: The latest.
        fit: Whether it is marked `confident`.
        column: A metadata column, in which it has the `value`.
        sort: "typical", "doubtful", "newest", "oldest", or "up:" or "down:" and a metadata column.
            In a search by meaning, "typical" puts the nearest first. "moved" lists only the documents in which the
            user has placed something.
        ids: Whether to add the id of every listed document that has a topic, on whatever page, and the passages
            that were found.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    topic: int | None = None
    mention: Literal["any", "positive", "negative", "neutral", "mixed"] | None = None
    subtopic: int | None = None
    search: Annotated[str, Field(max_length=_LONGEST_SEARCH)] = ""
    mode: Literal["words", "meaning"] = "words"
    first_day: date | None = Field(None, alias="from")
    last_day: date | None = Field(None, alias="to")
    fit: Literal["clear", "unclear"] | None = None
    column: str | None = None
    value: str | None = None
    sort: str = "typical"
    ids: bool = False
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=0, le=_LARGEST_PAGE)] = 25


@dataclass(frozen=True)
class Spans:
    """Passages, mentions or whole documents, as parallel arrays. Where `is_part` is false, only row and topic count."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    topics: np.ndarray
    is_part: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Spans":
        return Spans(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def __add__(self, other: "Spans") -> "Spans":
        return Spans(*(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))

    def topic_counts(self) -> dict[int, int]:
        """Count the documents that have a span of each topic."""
        size = self.topics.max(initial=0) + 1
        pairs = np.unique((self.rows * size + self.topics)[self.topics >= 0])
        return {topic: count for topic, count in enumerate(np.bincount(pairs % size).tolist()) if count}

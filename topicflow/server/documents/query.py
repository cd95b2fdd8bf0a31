"""What the page may ask for when it wants a list of documents."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

# More than anyone types, and few enough words for the index to answer at once.
_LONGEST_SEARCH = 1000

# Bounds the size of one answer.
_LARGEST_PAGE = 200


class Query(BaseModel):
    """The filters, order and page of a list of documents. A document must meet every filter that is given.

    Attributes:
        topic: Its topic. Where the model was fitted on segments, that of any of its segments.
        subtopic: Its subtopic.
        search: Words that it has, or with the `mode` "meaning", what it is about.
        first_day: The earliest day that it may be dated.
        last_day: The latest.
        fit: Whether it is marked `confident`.
        column: A metadata column, in which it has the `value`.
        sort: "typical", "doubtful", "newest", "oldest", or "up:" or "down:" and a metadata column.
            In a search by meaning, "typical" puts the nearest first. "review" lists only the documents most worth
            checking, and "moved" only those that the user has placed.
        ids: Whether to add the id of every listed document that has a topic, on whatever page.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    topic: int | None = None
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

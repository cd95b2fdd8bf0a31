"""Telling plain categories, such as a channel or a region, from metadata that could be someone's words or identity."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from topicflow.cleaning.masking import mask_personal
from topicflow.describe.phrases.word_classes import is_common_word
from topicflow.outputs.trends import groups_of

# What stands for a value that is too rare or too long to be shown.
OTHER = "(other)"

# A value that fewer documents have could single someone out.
_FEWEST_DOCUMENTS = 5
# A longer value is a sentence, and not the name of a category.
_MOST_WORDS = 4
_MOST_CHARACTERS = 40

# What the words in a column's name say that it holds. The last such word decides, as in "customer type".
_CATEGORY_WORDS = re.compile(
    "(?:area|band|branch|brand|browser|category|channel|city|class|country|department|desk|device|division|genre"
    "|group|industry|kind|label|lang|language|level|locale|market|month|office|os|party|plan|platform|priority"
    "|product|quarter|queue|rating|region|score|section|sector|segment|sentiment|severity|site|stage|star|state"
    "|status|store|tag|team|tier|topic|type|version|wave|week|year|zone|abteilung|canal|canale|categoria|kanal"
    "|kategorie|land|pais|pays|produit|produkt|regio|regione)s?"
)
_PERSON_WORDS = re.compile(
    "(?:account|address|agent|approver|assignee|author|bcc|birth|birthday|by|caller|cc|client|comment|contact"
    "|creator|customer|dob|doctor|email|employee|file|filename|firstname|from|fullname|handle|id|initial"
    "|interviewer|ip|lastname|login|mail|manager|member|name|nickname|note|operator|owner|participant|path|patient"
    "|person|phone|postcode|recipient|rep|reporter|requester|respondent|reviewer|sender|speaker|staff|student"
    "|subject|submitter|summary|surname|teacher|title|to|url|user|username|who|writer|zip)s?"
)
# A rating, an age, a price or a share. Longer numbers may be ids or coordinates.
_MEASURE = re.compile(r"-?\d{1,4}(?:[.,]\d\d?)?|-?0[.,]\d+")
_NUMBER = re.compile(r"-?[\d.,]+")
# As in "EMEA", "P1" and "2024".
_CODE = re.compile(r"[A-Z]{1,4}|[A-Za-z]?\d{1,4}")

# The values that may be shown of each column that may be shown.
Categories = dict[str, set[str]]


def plain_categories(metadata: Iterable[str]) -> Categories:
    """Find the columns that hold categories, and their common values. `metadata` has each document's, as JSON."""
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    for meta, n_rows in Counter(metadata).items():
        for column, value in json.loads(meta).items():
            for group in filter(None, groups_of(value)):
                sizes[column][group] += n_rows
    return {column: values for column, counts in sizes.items() if (values := _plain_values(column, counts))}


def only_categories(metadata: dict[str, Any], categories: Categories) -> dict[str, Any]:
    """Return a document's metadata without the other columns, and with `OTHER` for the other values."""

    def plain(value: Any, allowed: set[str]) -> Any:
        if isinstance(value, list):
            return [OTHER if isinstance(item, list) else plain(item, allowed) for item in value]
        [group] = groups_of(value)
        return value if group is None or group in allowed else OTHER

    return {column: plain(value, categories[column]) for column, value in metadata.items() if column in categories}


def _plain_values(column: str, sizes: Counter[str]) -> set[str]:
    """Return the values that may be shown, or none if the column is not one of categories."""
    holds = next(_contents(column), None)
    if holds == "people":
        return set()
    values = {value for value, size in sizes.items() if _is_plain(value, size, column)}
    if all(map(_NUMBER.fullmatch, sizes)):
        # A mean of only the common numbers would mislead.
        return set(sizes) if all(value in values or _MEASURE.fullmatch(value) for value in sizes) else set()
    if 2 * sum(sizes[value] for value in values) < sizes.total():
        return set()
    return values if holds == "categories" or all(map(_is_ordinary_wording, values)) else set()


def _contents(column: str) -> Iterator[str]:
    """Yield "people" or "categories" for each word of a column's name that says which it holds, last word first."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower())
    # "Product name" holds what "product" does.
    if len(words) > 1 and words[-1] in ("name", "id") and _CATEGORY_WORDS.fullmatch(words[-2]):
        words.pop()
    for word in reversed(words):
        if _CATEGORY_WORDS.fullmatch(word):
            yield "categories"
        elif _PERSON_WORDS.fullmatch(word):
            yield "people"


def _is_plain(value: str, size: int, column: str) -> bool:
    is_short = len(value) <= _MOST_CHARACTERS and len(value.split()) <= _MOST_WORDS
    return size >= _FEWEST_DOCUMENTS and is_short and "@" not in value and mask_personal(value, column) == value


def _is_ordinary_wording(value: str) -> bool:
    """Whether a value is made of codes and dictionary words, and is not capitalised as a full name is."""
    words = re.findall(r"[^\W_]+", value)
    if sum(word.istitle() and word.isalpha() for word in words) > 1:
        return False
    return all(_CODE.fullmatch(word) or is_common_word(word.lower()) for word in words)

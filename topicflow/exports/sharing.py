"""Redacted tables, for files that are passed on. The report, the workbook, `topics.csv` and the digest read only these.

Personal data is always masked. With `report.text=false`, ids become aliases, names that quote a text are replaced, and
only categorical metadata stays: a channel or a region, and nothing that could be someone's words or identity.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from topicflow.describe.phrases.word_classes import is_common_word, word_classes
from topicflow.exports import hidden
from topicflow.exports.metadata import parsed_batches
from topicflow.exports.statistics.trends import groups_of
from topicflow.exports.tables import Tables
from topicflow.store.manifest import Manifest, Shard, Topic
from topicflow.store.paths import with_edition
from topicflow.support.files import fingerprint
from topicflow.text.cleaning.masking import mask_excerpt, mask_personal

_ALIAS_PREFIX = "doc-"

# 64 bits, so that no two of many millions of documents get the same alias.
_ALIAS_LENGTH = 16

# An id such as "1042", "r7" or "HELP-1042", which is a place in a list and says nothing of a person.
_SERIAL_ID = re.compile(r"(?:[A-Za-z]|[A-Z]{2,6}-)?\d{1,6}")

# A shorter name is a phrase that anyone might use, unless it is the whole of a text.
_WORDS_OF_A_QUOTATION = 4

# Chinese and Japanese have no spaces, and words of about two characters.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_]+")

# What may stand between a name's words in a text: punctuation, and the numbers and addresses that names leave out.
_BETWEEN_WORDS = r"\PL*(?:\S*[@/\d]\S*\PL+)*"

# As many as a name that is made of keywords usually has.
_KEYWORDS_IN_A_NAME = 3

# The settings in which a user lists words of the texts, such as people's names.
_SETTINGS_WITH_WORDS = {"text": ["stop_words"], "clean": ["patterns", "keep"], "model": ["options"]}

# The folders of a path on this machine, which often begin with the user's name.
_FOLDERS = re.compile(r"(?<![^\s'\"(=])(?:(?:file://|~|\.\.?)?/|[A-Za-z]:[/\\]|\\\\)(?:[^\s/\\][^/\\\n:'\"]*[/\\]+)+")

# What stands for a value that is too rare or too long to be shown.
_OTHER = "(other)"

# A value that fewer documents have could single someone out.
_FEWEST_DOCUMENTS = 5

# A longer value is a sentence, and not the name of a category.
_MOST_WORDS = 4

_MOST_CHARACTERS = 40

# What the words in a column's name say that it holds. The last such word counts, as in "customer type".
_CATEGORY_WORDS = re.compile(
    "(?:app|application|area|band|branch|brand|browser|category|channel|city|class|component|country|department"
    "|desk|device|division|feature|genre|group|industry|kind|label|lang|language|level|locale|market|module|month"
    "|office|os|party|plan|platform|priority|product|quarter|queue|rating|region|score|section|sector|segment"
    "|sentiment|severity|site|stage|star|state|status|store|tag|team|tier|topic|type|version|wave|week|year|zone"
    "|abteilung|canal|canale|categoria|kanal|kategorie|land|pais|pays|produit|produkt|regio|regione)s?"
)

_PERSON_WORDS = re.compile(
    "(?:account|address|adviser|advisor|agent|approver|assignee|author|bcc|birth|birthday|body|by|caller|cc|client"
    "|comment|contact|creator|cust|customer|description|dob|doctor|email|employee|feedback|file|filename|firstname"
    "|from|fullname|handle|head|headline|id|initial|interviewer|ip|lastname|lead|leader|login|mail|manager|member"
    "|message|name|nick|nickname|note|operator|owner|participant|password|path|patient|person|phone|pin|postcode"
    "|recipient|remark|rep|reporter|requester|respondent|reviewer|sender|speaker|staff|street|student|subject"
    "|submitter|summary|supervisor|surname|teacher|text|title|to|url|user|username|verbatim|visitor|who|writer|zip"
    "|absender|betreff|nachname|nom|nombre|plz|prenom|vorname)s?"
)

# Last words that leave a column holding what the word before says, as in "product name".
_NEUTRAL_WORDS = frozenset({"name", "id", "code", "line", "family", "unit"})

# A rating, an age, a price or a share. Longer numbers may be ids or coordinates.
_MEASURE = re.compile(r"-?\d{1,4}(?:[.,]\d\d?)?|-?0[.,]\d+")

_NUMBER = re.compile(r"-?[\d.,]+")

# As in "EMEA", "P1" and "2024".
_CODE = re.compile(r"[A-Z]{1,4}|[A-Za-z]?\d{1,4}")

# The values that may be shown of each column that may be shown.
_Categories = dict[str, set[str]]


def alias(document_id: str, manifest: Manifest) -> str:
    """Return a document's pseudonymous id.

    It is keyed by the model's hash, which is in no shared file, so that it cannot be found by trying phone numbers.
    """
    return _ALIAS_PREFIX + fingerprint(with_edition(manifest.model, ""), document_id)[:_ALIAS_LENGTH]


def is_alias(shown_id: str) -> bool:
    """Return whether an id has the form of an alias."""
    return bool(re.fullmatch(rf"{_ALIAS_PREFIX}[0-9a-f]{{{_ALIAS_LENGTH}}}", shown_id))


class SharedTables(Tables):
    """A version's tables and manifest with personal data masked, whatever the settings.

    With `report.text=false` they also hold no text, and no name, id or metadata that could be someone's words or
    identity. `with_text` overrules that setting. `columns` are the metadata columns to keep, by default all: masking
    is slow, so a caller that shows only a few names them.
    """

    def __init__(self, tables: Tables, *, with_text: bool = False, columns: Collection[str] | None = None) -> None:
        super().__init__(tables.folder, tables.manifest)
        self._stored = tables.manifest
        self._kept_columns = None if columns is None else frozenset(columns)
        self.with_text = with_text or tables.manifest.config["report"]["text"]
        self._columns: dict[tuple[str, str], pa.Array] = {}
        self._column_names: dict[str, str] = {}
        self.manifest = self._shared_manifest()

    def shown(self, value: Any) -> Any:
        """Return a text, or any JSON value with texts in it, masked."""
        return hidden.masked(value)

    def input_rows(self, shard: Shard, columns: list[str], rows: Sequence[int] | None = None) -> pa.Table:
        """Return these columns of a shard's input, masked: of all its rows, or of these."""
        table = self.folder.read_table(shard.rows, [name for name in columns if name not in ("id", "meta")])
        shown = {}
        for name in columns:
            if name in ("id", "meta"):
                values = self._shared_column(shard, name)
                shown[name] = values if rows is None else values.take(rows)
                continue
            values = table[name] if rows is None else table[name].take(rows)
            shown[name] = hidden.masked_texts(values) if name == "text" else values
        return pa.table(shown)

    def stored(self, name: str) -> list[dict]:
        """Return the rows of a table that the manifest lists, masked."""
        if name == "descriptions":
            return self._descriptions
        rows = self._read(name)
        if name == "changes":
            return list(map(self._shared_change, rows))
        if name in ("map", "quotes"):
            return [row | {"id": self._shared_id(row["id"])} for row in rows]
        return hidden.masked(rows)

    def _read(self, name: str) -> list[dict]:
        return self.folder.read_table(self._stored.tables[name]).to_pylist()

    def _live_columns(self, name: str) -> Iterator[pa.ChunkedArray]:
        """Yield one column of each shard's live rows, as it is stored."""
        for shard in self._stored.shards:
            column = self.folder.read_table(shard.rows, [name])[name]
            yield column.take(shard.live_rows()) if shard.dropped else column

    # The manifest.

    def _shared_manifest(self) -> Manifest:
        config = hidden.map_texts(self._stored.config, _without_local_paths)
        config["report"] = config["report"] | {"text": self.with_text}
        notices = hidden.map_texts(self._stored.notices, _without_local_paths)
        if not self.with_text:
            # A notice may quote a row, or name its file.
            notices = []
            for section, keys in _SETTINGS_WITH_WORDS.items():
                config[section] |= {key: "(left out)" for key in keys if config[section].get(key)}
        encoder = hidden.map_texts(self._stored.resolved.encoder, _without_local_paths)
        return self._stored.model_copy(
            update={
                "config": config,
                "notices": notices,
                "resolved": self._stored.resolved.model_copy(update={"encoder": encoder}),
                "sources": [],
                "topics": list(map(self._shared_topic, self._stored.topics)),
            }
        )

    def _shared_topic(self, topic: Topic) -> Topic:
        name = mask_personal(topic.name)
        if topic.name in self._quotations:
            keywords: list[str] = next(
                (row["keywords"] for row in self._descriptions if (row["level"], row["id"]) == ("topic", topic.id)), []
            )
            name = _keyword_name("topic", topic.id, keywords)
        description = mask_personal(topic.description) if self.with_text else ""
        return topic.model_copy(update={"name": name, "description": description})

    # Names, keywords and examples.

    @cached_property
    def _stored_descriptions(self) -> list[dict]:
        return self._read("descriptions")

    @cached_property
    def _quotations(self) -> set[str]:
        """The generated names that quote a text, in a report without texts."""
        if self.with_text:
            return set()
        renamed = {row["topic"] for row in self._read("changes") if row["change"] == "renamed"}
        supplied = {
            topic.name
            for topic in self._stored.topics
            if topic.guide or (topic.edited and (topic.corrected or topic.id in renamed))
        }
        names = {row["name"] or "" for row in self._stored_descriptions} | {topic.name for topic in self._stored.topics}
        patterns = {name: pattern for name in names - supplied if (pattern := _quotation_pattern(name))}
        found: set[str] = set()
        for texts in self._live_columns("text") if patterns else ():
            texts = texts.filter(pc.match_substring_regex(texts, "|".join(patterns.values()), ignore_case=True))
            for name, pattern in patterns.items():
                if pc.any(pc.match_substring_regex(texts, pattern, ignore_case=True)).as_py():
                    found.add(name)
        return found

    @cached_property
    def _descriptions(self) -> list[dict]:
        rows = []
        for stored in self._stored_descriptions:
            row = hidden.masked(stored)
            if stored["name"] in self._quotations:
                row["name"] = _keyword_name(row["level"], row["id"], row["keywords"])
            for key in ("examples", "sentences"):
                quotes = (stored.get(key) or []) if self.with_text else []
                row[key] = [
                    quote | {"id": self._shared_id(quote["id"]), "text": mask_excerpt(quote["text"])}
                    for quote in quotes
                ]
            rows.append(row)
        return rows

    def _shared_change(self, change: dict) -> dict:
        if self.with_text:
            return hidden.masked(change)
        # The log has the names that topics had then, which may have been quotations.
        topics = self.manifest.topics
        name = topics[change["topic"]].name if change["topic"] < len(topics) else f"Topic {change['topic']}"
        holds_names = change["change"] == "renamed" or change["related"]
        return change | {"name": name, "detail": "" if holds_names else change["detail"]}

    # Ids and metadata.

    def _shared_column(self, shard: Shard, name: str) -> pa.Array:
        """Return a shard's masked ids or metadata. They are cached, since a report reads them many times."""
        if (shard.rows, name) not in self._columns:
            stored = self.folder.read_table(shard.rows, [name])[name]
            if name == "id":
                shared = map(self._shared_id, stored.to_pylist())
            else:
                shared = map(self._shared_metadata, chain.from_iterable(parsed_batches(stored)))
            self._columns[shard.rows, name] = pa.array(shared, stored.type)
        return self._columns[shard.rows, name]

    def _shared_id(self, document_id: str) -> str:
        column = self._stored.config["input"].get("id") or ""
        is_shown = self.with_text or _SERIAL_ID.fullmatch(document_id)
        if is_shown and mask_personal(document_id, column) == document_id:
            return document_id
        return alias(document_id, self._stored)

    @cached_property
    def _categories(self) -> _Categories:
        return plain_categories(meta for column in self._live_columns("meta") for meta in column.to_pylist())

    def _shared_metadata(self, metadata: dict[str, Any]) -> str:
        if not metadata:
            return "{}"
        if self._kept_columns is not None:
            metadata = {column: metadata[column] for column in filter(self._kept_columns.__contains__, metadata)}
        if not self.with_text:
            metadata = _only_categories(metadata, self._categories)
        masked = hidden.masked_metadata(metadata)
        return json.dumps({self._column_name(column): value for column, value in masked.items()})

    def _column_name(self, column: str) -> str:
        """Mask a column's name, and keep it apart from any other that then reads the same."""
        if column not in self._column_names:
            name = mask_personal(column)
            if name != column and name in self._column_names.values():
                name += f" ({len(self._column_names) + 1})"
            self._column_names[column] = name
        return self._column_names[column]


def _without_local_paths(text: str) -> str:
    """Mask a setting or a notice, and cut each local path in it down to its last part."""
    return mask_personal(_FOLDERS.sub("", text))


def _quotation_pattern(name: str) -> str | None:
    """Return a regular expression that finds a name's words in a text, or None if too few for a quotation."""
    words = _WORD.findall(name)
    if len(words) < _WORDS_OF_A_QUOTATION - 1:
        return None
    pattern = _BETWEEN_WORDS.join(words)
    return pattern if len(words) >= _WORDS_OF_A_QUOTATION else rf"^\PL*{pattern}\PL*$"


def _keyword_name(level: str, number: int, keywords: list[str]) -> str:
    """Name a group by its keywords, in alphabetical order so that they do not spell out the text again."""
    return ", ".join(sorted(keywords[:_KEYWORDS_IN_A_NAME])).capitalize() or f"{level.capitalize()} {number}"


def plain_categories(metadata: Iterable[str]) -> _Categories:
    """Find the columns that hold categories, and their common values. `metadata` has each document's, as JSON."""
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    for meta, n_rows in Counter(metadata).items():
        for column, value in json.loads(meta).items():
            for group in filter(None, groups_of(value)):
                sizes[column][group] += n_rows
    return {column: values for column, counts in sizes.items() if (values := _plain_values(column, counts))}


def _only_categories(metadata: dict[str, Any], categories: _Categories) -> dict[str, Any]:
    """Return a document's metadata without the other columns, and with `_OTHER` for the other values."""

    def plain(value: Any, allowed: set[str]) -> Any:
        if isinstance(value, list):
            return [_OTHER if isinstance(item, list) else plain(item, allowed) for item in value]
        [group] = groups_of(value)
        return value if group is None or group in allowed else _OTHER

    return {column: plain(value, categories[column]) for column, value in metadata.items() if column in categories}


def _plain_values(column: str, sizes: Counter[str]) -> set[str]:
    """Return the values that may be shown, or none if the column is not one of categories."""
    holds = _kind_in_name(column)
    if holds == "people":
        return set()
    values = {value for value, size in sizes.items() if _is_plain(value, size, column)}
    if all(map(_NUMBER.fullmatch, sizes)):
        # A mean of only the common numbers would mislead.
        return set(sizes) if all(value in values or _MEASURE.fullmatch(value) for value in sizes) else set()
    if 2 * sum(sizes[value] for value in values) < sizes.total():
        return set()
    return values if holds == "categories" or all(map(_is_ordinary_wording, values)) else set()


def _kind_in_name(column: str) -> str | None:
    """Return "people" or "categories" if a column's name says which it holds."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower())
    if len(words) > 1 and words[-1] in _NEUTRAL_WORDS and _CATEGORY_WORDS.fullmatch(words[-2]):
        words.pop()
    # Only the head noun vouches for categories: "country of origin" holds countries, but "team coach" no teams.
    head = words.index("of") - 1 if "of" in words[1:] else len(words) - 1
    for position, word in reversed(list(enumerate(words))):
        if _CATEGORY_WORDS.fullmatch(word):
            return "categories" if position == head else None
        if _PERSON_WORDS.fullmatch(word):
            return "people"
    return None


def _is_plain(value: str, size: int, column: str) -> bool:
    is_short = len(value) <= _MOST_CHARACTERS and len(value.split()) <= _MOST_WORDS
    return size >= _FEWEST_DOCUMENTS and is_short and "@" not in value and mask_personal(value, column) == value


def _is_ordinary_wording(value: str) -> bool:
    """Whether a value is made of codes and dictionary words, and is not capitalised as a full name is."""
    words = re.findall(r"[^\W_]+", value)
    # No name begins with an adverb, a preposition or "not", as "Strongly Agree" and "In Progress" do.
    may_be_a_name = bool(words) and word_classes(words[0].lower()) not in ("R", "P", "X")
    if may_be_a_name and sum(word.istitle() and word.isalpha() for word in words) > 1:
        return False
    return all(_CODE.fullmatch(word) or is_common_word(word.lower()) for word in words)

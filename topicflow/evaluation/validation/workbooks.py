"""A coder's two workbooks, and reading them back. They hold no topic's name or id, and no key.

Word intrusion has a workbook to itself, since the other tasks show each topic's keywords and so give its answers away.
Every row names its item and its coder, so a workbook may be sorted, renamed or saved as CSV.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from topicflow.coding.audit.labels import faults_message
from topicflow.errors import InputError
from topicflow.evaluation.validation.tasks import Item
from topicflow.exports.excel import Columns, Menu, write_workbook
from topicflow.readers.columns import column_key
from topicflow.readers.document import InputSettings, Record, as_json_value, as_text
from topicflow.readers.sources import read_table
from topicflow.store.answers import Question, Round
from topicflow.support.files import text_key
from topicflow.support.notices import notify
from topicflow.support.written import replacing

# The tasks of the first workbook and of the second.
_PARTS = (["word intrusion"], ["rating", "topic intrusion"])

_INSTRUCTIONS = {
    "word intrusion": "In each row, one word does not belong with the others. Choose its number.",
    "topic intrusion": "Each passage goes with one list of words. Choose the number of the list that is left over.",
    "rating": "How related are the row's words to each other? 1: not very related. 2: somewhat. 3: very related.",
}

_GENERAL_INSTRUCTION = "Work alone. Fill in the column 'answer', guess if you are unsure, and change nothing else."

# An option's number, perhaps with its heading's noun, or as a decimal.
_ANSWER = re.compile(r"(?:word|list)?\s*([0-9])(?:[.,]0+)?", re.IGNORECASE)

# Each coder's answer to each item.
Answers = dict[str, dict[str, int]]


def workbook_paths(folder: Path, coder: str) -> list[Path]:
    """Return where a coder's workbooks lie, in the order in which they are to be done."""
    return [folder / f"{coder}-{number}.xlsx" for number in range(1, len(_PARTS) + 1)]


def write_workbooks(items: dict[str, Item], coder: str, folder: Path) -> None:
    """Write a coder's workbooks. All coders have the same items, each in an order of their own."""
    names = sorted(items, key=lambda name: text_key(f"{coder} {name}"))
    for path, part in zip(workbook_paths(folder, coder), _PARTS, strict=True):
        sheets: dict[str, Columns] = {"read me": {"instructions": [_GENERAL_INSTRUCTION]}}
        forms = {}
        for task in part:
            own = {name: items[name] for name in names if items[name].question.task == task}
            if own:
                rows = [item.cells | {"answer": None, "item": name, "coder": coder} for name, item in own.items()]
                sheets[task] = {heading: [row[heading] for row in rows] for heading in rows[0]}
                sheets["read me"]["instructions"].append(f"{task.capitalize()}: {_INSTRUCTIONS[task]}")
                n_options = next(iter(own.values())).question.n_options
                forms[task] = {"answer": Menu(list(range(1, n_options + 1)), _INSTRUCTIONS[task])}
        with replacing(path) as target:
            write_workbook(sheets, target, forms={"read me": {}, **forms})


def read_workbooks(paths: Sequence[Path], rounds: Sequence[Round]) -> Answers:
    """Return the answers in these files. One row that cannot be read refuses them all."""
    questions = {name: question for round_ in rounds for name, question in round_.questions.items()}
    answers: Answers = {}
    places: dict[tuple[str, str], str] = {}
    for path in paths:
        faults, strays, n_taken = [], [], 0
        for record, cells in _answered_rows(path):
            coder, item = cells["coder"], cells["item"]
            if item not in questions:
                strays.append(record.place)
                continue
            try:
                answer = _answer(record, cells, questions[item])
            except ValueError as fault:
                faults.append(f"{record.place}: {fault}")
                continue
            earlier_place = places.setdefault((coder, item), f"{path.name}, {record.place}")
            if answers.setdefault(coder, {}).setdefault(item, answer) != answer:
                faults.append(
                    f"{record.place}: {coder!r} has another answer to this item in {earlier_place}. Keep one of the "
                    "two; or if two people filled in copies, give one another name in the column `coder`."
                )
            n_taken += 1
        if faults:
            raise InputError(faults_message(str(path), faults))
        if strays and not n_taken:
            raise InputError(f"{path}: no item is one that this project drew. Give the project that wrote the file.")
        if strays:
            notify(f"{path}: {len(strays):,} row(s), from {strays[0]} on, have an item that is unknown or was erased.")
        if not n_taken:
            notify(f"{path} has no answers.")
    if not answers:
        raise InputError("No row has an answer. Fill in the column `answer`, save the file, and give it again.")
    return answers


def _answered_rows(path: Path) -> Iterator[tuple[Record, dict[str, str]]]:
    """Yield each row that has anything under `answer`, with its cells as text."""
    is_workbook = False
    for record in read_table(path, InputSettings(table="*", header=True)):
        cells = {column_key(name): as_text(as_json_value(value)).strip() for name, value in record.fields.items()}
        if cells.keys() & {"item", "coder"}:
            is_workbook = True
            if lost := [name for name in ("answer", "item", "coder") if name not in cells]:
                raise InputError(f"{path}, {record.place}: there is no column `{lost[0]}`. Put it back as it was.")
            if cells["answer"] or "answer" in record.faults:
                yield record, cells
    if not is_workbook:
        raise InputError(f"{path} has no columns `item` and `coder`. Give a workbook that `validate -o` wrote.")


def _answer(record: Record, cells: dict[str, str], question: Question) -> int:
    if "answer" in record.faults:
        raise ValueError(record.faults["answer"])
    if not cells["coder"]:
        raise ValueError("`coder` is empty. Put the coder's name there.")
    match = _ANSWER.fullmatch(cells["answer"])
    if not match or not 1 <= int(match[1]) <= question.n_options:
        raise ValueError(f"{cells['answer']!r:.40} is no answer. Give one number from 1 to {question.n_options}.")
    return int(match[1])

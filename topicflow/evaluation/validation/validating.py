"""The steps of a validation: writing the coders' tasks, and taking their answers."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from topicflow.coding.audit.auditing import changing
from topicflow.config import listed
from topicflow.errors import ConfigError, InputError
from topicflow.evaluation.validation.results import COLUMNS, validation_table
from topicflow.evaluation.validation.tasks import draw_tasks
from topicflow.evaluation.validation.workbooks import read_workbooks, workbook_paths, write_workbooks
from topicflow.exports.frames import as_frame
from topicflow.exports.tables import Rows, Tables
from topicflow.store.folder import ProjectFolder
from topicflow.support.notices import notify
from topicflow.support.written import check_output

if TYPE_CHECKING:
    import pandas as pd

# Agreement needs two.
USUAL_CODERS = ("coder1", "coder2")

# Twenty items of topic intrusion are up to 5,000 words, or half an hour's reading.
_USUAL_SIZE = 20

_SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv")

# It becomes the name of a file.
_CODER_NAME = re.compile(r"\w(?:[\w .-]{0,38}\w)?")


def validate(
    project: str | os.PathLike,
    output: str | os.PathLike | None = None,
    *,
    coders: str | Sequence[str] = (),
    size: int | None = None,
    seed: int | None = None,
    from_files: str | os.PathLike | Sequence[str | os.PathLike] = (),
) -> "pd.DataFrame":
    """Write blind tasks for people who judge a project's topics, or take their answers and return the results.

    Args:
        project: The project's folder.
        output: The folder to write each coder's workbooks in. The table that is returned is then empty.
        coders: Their names.
        size: How many items topic intrusion has. The other tasks have one for each topic.
        seed: Another seed draws other tasks.
        from_files: The workbooks that they have filled in, or a folder of them.
    """
    if from_files and output:
        raise ConfigError("-o writes the tasks, and --from takes the answers. Do one at a time.")
    if not output and (coders or size is not None or seed is not None):
        raise ConfigError("--coder, --size and --seed are for writing the tasks. Add -o FOLDER, or leave them out.")
    folder = ProjectFolder(Path(project).expanduser().absolute())
    tables = Tables(folder, folder.current())
    if output:
        size = _USUAL_SIZE if size is None else size
        _hand_out(tables, Path(output).expanduser(), listed(coders) or USUAL_CODERS, size, seed or 0)
        return as_frame(Rows(COLUMNS, []))
    if from_files:
        given = [from_files] if isinstance(from_files, str | os.PathLike) else from_files
        _take_answers(tables, [file for path in given for file in _files(Path(path).expanduser())])
    return as_frame(validation_table(tables))


def _hand_out(tables: Tables, folder: Path, coders: Sequence[str], size: int, seed: int) -> None:
    """Store the key, and write the workbooks. Tasks that were drawn before stay one round, for a further coder."""
    _check(tables, folder, coders, size, seed)
    drawn, items = draw_tasks(tables, size, seed)
    with changing(tables) as audit:
        if all(round_.questions.keys().isdisjoint(items) for round_ in audit.rounds):
            if audit.rounds:
                notify("These tasks differ from those drawn before, so their answers will be scored apart.")
            audit.rounds.append(drawn)
    for coder in coders:
        write_workbooks(items, coder, folder)


def _check(tables: Tables, folder: Path, coders: Sequence[str], size: int, seed: int) -> None:
    if size < 1:
        raise ConfigError(f"--size is {size}. Give 1 or more.")
    if seed < 0:
        raise ConfigError(f"--seed is {seed}. Give 0 or more.")
    if folder.is_file() or folder.suffix.lower() in (".xlsx", ".csv"):
        raise ConfigError(f"{folder}: each coder gets workbooks of their own. Give -o the name of a folder.")
    if len({coder.casefold() for coder in coders}) < len(coders):
        raise ConfigError("Two coders have the same name. Give each their own.")
    for coder in coders:
        if not _CODER_NAME.fullmatch(coder):
            raise ConfigError(f"{coder!r} cannot name a coder's files. Use up to 40 letters, digits and spaces.")
        for path in workbook_paths(folder, coder):
            check_output(path, tables.manifest.source_paths)


def _files(path: Path) -> list[Path]:
    """Return a file, or the spreadsheets in a folder. The readers' own search would refuse files that we wrote."""
    if not path.is_dir():
        return [path]
    # Excel and LibreOffice keep a lock file beside an open workbook.
    files = [file for file in sorted(path.iterdir()) if not file.name.startswith((".", "~$"))]
    if found := [file for file in files if file.suffix.lower() in _SPREADSHEET_SUFFIXES]:
        return found
    raise InputError(f"{path} holds no workbook. Put the coders' files there, or give each with --from.")


def _take_answers(tables: Tables, paths: list[Path]) -> None:
    """Store answers in place of the same coders' earlier ones, and make their round the one that is scored."""
    with changing(tables) as audit:
        answers = read_workbooks(paths, audit.rounds)
        items = {item for sheet in answers.values() for item in sheet}
        round_, *others = [round_ for round_ in audit.rounds if not items.isdisjoint(round_.questions)]
        if others:
            raise InputError("These files hold different tasks, which are scored apart. Give those of one drawing.")
        for coder, sheet in answers.items():
            earlier = round_.answers.get(coder, {})
            if n_changed := sum(earlier.get(item, answer) != answer for item, answer in sheet.items()):
                notify(f"{n_changed:,} answer(s) of {coder!r} replace earlier ones.")
            round_.answers[coder] = earlier | sheet
        audit.rounds.remove(round_)
        audit.rounds.append(round_)

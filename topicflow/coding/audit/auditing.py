"""The steps of an audit: drawing the sample, taking answers, and turning them into corrections."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from topicflow.coding.audit.coded import Coding, read_coding
from topicflow.coding.audit.figures import Figures, checked_documents, figures_of
from topicflow.coding.audit.labels import column_answers, file_answers
from topicflow.coding.audit.sample import draw, strata_of, usual_size
from topicflow.coding.audit.sheet import is_sheet, read_sheet, write_sheet
from topicflow.errors import ConfigError, InputError, LockedError
from topicflow.exports.tables import Rows, Tables
from topicflow.exports.writing import check_table_file
from topicflow.readers.document import InputSettings
from topicflow.readers.sources import read_table
from topicflow.store.answers import Answer, Audit, Drawn, read_audit, write_audit
from topicflow.support.notices import notify, without_notices


@dataclass(frozen=True)
class Request:
    """The options of `audit`. `Project.audit` describes each field."""

    output: Path | None = None
    size: int | None = None
    seed: int | None = None
    from_file: Path | None = None
    column: str | None = None
    blank_is_none: bool = False

    @property
    def draws(self) -> bool:
        """Whether it asks for a sample."""
        return self.output is not None or self.size is not None or self.seed is not None

    @property
    def has_answers(self) -> bool:
        """Whether it brings answers."""
        return self.from_file is not None or self.column is not None


@dataclass(frozen=True)
class Outcome:
    """The figures so far, the moves that would mend the wrong documents, and how many texts were written out."""

    figures: Figures
    moves: dict[str, int]
    n_written: int


def audit_project(tables: Tables, request: Request) -> Outcome:
    """Take a request's answers, or draw its sample, and score all the answers so far."""
    _check(tables, request)
    coding = read_coding(tables)
    if not coding.codes:
        raise InputError("Every document taught the model, so none can judge it. Refresh with others, and audit those.")
    audit = read_audit(tables.folder)
    if request.draws or request.has_answers:
        with changing(tables) as audit:
            if request.has_answers:
                _take_answers(coding, audit, request)
            elif request.size is not None or request.seed is not None or not audit.sample:
                draw_sample(coding, audit, request.size, request.seed)
            if request.draws and audit.answers:
                audit.scored = "sample"
    n_written = write_sheet(coding, audit, request.output) if request.output else 0
    # Taking a column has just said what there is to say of it.
    with without_notices():
        return Outcome(figures_of(coding, audit), _corrections(coding, audit), n_written)


def audit_table(tables: Tables) -> Rows:
    """Return the figures, for `export`."""
    figures = figures_of(read_coding(tables), read_audit(tables.folder))
    if not figures.table.rows:
        raise ConfigError("There are no answers to score yet. `topicflow audit PROJECT` draws a sample to check.")
    for note in figures.notes:
        notify(note)
    return figures.table


def overall_figures(tables: Tables) -> dict | None:
    """Return the figures of all codes together, if there are answers."""
    audit = read_audit(tables.folder)
    has_answers = audit.answers or audit.labels or audit.column
    rows = list(figures_of(read_coding(tables), audit).table.rows) if has_answers else []
    return rows[-1] if rows else None


@contextmanager
def changing(tables: Tables) -> Iterator[Audit]:
    """Yield the project's audit under the lock, and store it if all goes well."""
    folder = tables.folder
    with folder.updating() as current:
        # A document may have been erased since, and must not come back.
        if current.version != tables.manifest.version:
            raise LockedError(f"{folder.path} has changed since it was opened, so nothing was stored. Try again.")
        audit = read_audit(folder)
        yield audit
        write_audit(folder, audit)


def draw_sample(coding: Coding, audit: Audit, size: int | None = None, seed: int | None = None) -> None:
    """Give an audit a sample of the present coding. Earlier answers count again if their documents are in it."""
    audit.seed = audit.seed if seed is None else seed
    strata = strata_of(coding.codes)
    ids = draw(strata, size or len(audit.sample) or usual_size(len(coding.topics)), audit.seed)
    audit.sample = [Drawn(id=id_, stratum=strata[id_]) for id_ in ids]
    audit.stratum_sizes = dict(Counter(strata.values()))
    _share_answers(coding, audit, audit.answers.values())


def add_answers(coding: Coding, audit: Audit, answers: Iterable[Answer]) -> None:
    """Store answers for the texts of a sample, in place of any earlier ones."""
    answers = list(answers)
    _share_answers(coding, audit, answers)
    audit.scored = "sample"
    in_sample = {coding.keys.get(drawn.id) for drawn in audit.sample}
    if others := {answer.key: answer for answer in answers if answer.key not in in_sample}:
        audit.answers |= {id_: others[key] for id_, key in coding.keys.items() if key in others}
        notify(f"{len(others):,} answer(s) are for another sample. They are kept, and count if --seed draws it again.")


def _share_answers(coding: Coding, audit: Audit, answers: Iterable[Answer]) -> None:
    """Give each document of the sample the answer for its text."""
    by_key = {answer.key: answer for answer in answers}
    for drawn in audit.sample:
        if answer := by_key.get(coding.keys.get(drawn.id, "")):
            audit.answers[drawn.id] = answer


def _check(tables: Tables, request: Request) -> None:
    if request.draws and request.has_answers:
        raise ConfigError(
            "-o, --size and --seed draw a sample, and --from and --column take answers. Do one at a time."
        )
    if request.blank_is_none and request.column is None:
        raise ConfigError("--blank-is-none is about a labelled column. Add --column COLUMN, or leave it out.")
    if request.size is not None and request.size < 1:
        raise ConfigError(f"--size is {request.size}. Give 1 or more.")
    if request.seed is not None and request.seed < 0:
        raise ConfigError(f"--seed is {request.seed}. Give 0 or more.")
    if request.output:
        check_table_file(request.output, tables.manifest.source_paths)


def _take_answers(coding: Coding, audit: Audit, request: Request) -> None:
    path, column, blank_is_none = request.from_file, request.column, request.blank_is_none
    if path is None:
        _require_scorable(coding, column_answers(coding, column or "", blank_is_none=blank_is_none))
        audit.scored, audit.column, audit.blank_is_none = "column", column or "", blank_is_none
        return
    records = list(read_table(path, InputSettings(table="*")))
    if column is None and (rows := list(filter(is_sheet, records))):
        add_answers(coding, audit, read_sheet(coding, path, rows))
        return
    answers = file_answers(coding, path, records, column, blank_is_none=blank_is_none)
    _require_scorable(coding, answers)
    # The sample's own texts need its weights, however they come back.
    if {answer.key for answer in answers.values()} <= {coding.keys.get(drawn.id) for drawn in audit.sample}:
        add_answers(coding, audit, answers.values())
    else:
        audit.scored, audit.labels = "labels", answers


def _require_scorable(coding: Coding, answers: dict[str, Answer]) -> None:
    if answers.keys().isdisjoint(coding.codes):
        raise InputError("Every labelled document taught the model, so none can judge it. Draw a sample with -o FILE.")


def _corrections(coding: Coding, audit: Audit) -> dict[str, int]:
    """Return a move for each document whose main topic is wrong, where its answer leaves no doubt of the right one."""
    checked = {document.id: document for document in checked_documents(coding, audit)}
    moves: dict[str, tuple[str, int]] = {}
    for shard in coding.tables.manifest.shards if checked else ():
        ids = coding.tables.folder.read_table(shard.rows, ["id"])["id"].to_pylist()
        topics = coding.tables.results(shard, ["topic"])["topic"].to_pylist()
        for row in shard.live_rows():
            document = checked.get(ids[row])
            if not document or document.id in coding.moved or topics[row] in document.true:
                continue
            true = coding.topics.keys() & document.true
            wanted = true - coding.codes[document.id]
            # A main topic that nobody was asked about gives way only to a code that was missed.
            if not wanted and topics[row] in document.asked:
                wanted = true
            if not true and topics[row] in document.asked:
                wanted = {topic.id for topic in coding.tables.manifest.live_topics if topic.uncoded}
            # A move takes all of a long document's passages along, which would undo its other codes.
            if len(wanted) == 1 and (len(true) <= 1 or coding.tables.manifest.resolved.unit != "segment"):
                moves.setdefault(coding.keys[document.id], (document.id, wanted.pop()))
    return dict(moves.values())

"""`export`: build a project's table by name, and write a table, the workbook, the methods or the digest to a file."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from topicflow.config import listed
from topicflow.errors import ConfigError, TopicflowError, suggest
from topicflow.exports import writing
from topicflow.exports.digest import DIGEST, digest_of, summary_table
from topicflow.exports.excel import MAX_ROWS
from topicflow.exports.frames import Matrix
from topicflow.exports.hidden import hidden_counts
from topicflow.exports.methods import METHODS, Study, Validation, methods_text
from topicflow.exports.paper import FIGURE_SUFFIXES, TABLE_SUFFIXES
from topicflow.exports.sharing import SharedTables
from topicflow.exports.statistics.mentions import shows_mentions
from topicflow.exports.tables import TABLES, Rows, Tables
from topicflow.exports.writing import PROSE_SUFFIXES, check_suffix, choose_format
from topicflow.support.addresses import Address
from topicflow.support.notices import without_notices
from topicflow.support.written import replacing
from topicflow.text.cleaning.masking import mask_excerpt, mask_personal

# The tables that are computed on request, each with the options that it takes.
_DERIVED: dict[str, tuple[str, ...]] = {
    "prevalence": ("cluster", "topics"),
    "effects": ("formula", "cluster", "sentiment", "topics", "term"),
    "outcomes": ("by", "cluster", "sentiment"),
    "contrast": ("by", "groups", "top", "cluster"),
    "terms": ("top",),
    "keywords": ("top", "topics"),
    "frex": ("top", "topics"),
    "similarity": ("topics",),
    "term-topic": (),
    "document-topic": (),
    "vectors": (),
    "map": (),
    "audit": (),
    "validation": (),
}

_STORED_TABLE_OPTIONS = ("level", "with_text", "period", "by")

_MODEL_TABLES_IN_PRINT = ("keywords", "frex", "similarity")

_MATRICES = ("term-topic", "document-topic", "vectors")

# The tables in which `edit --from` takes a changed `topic_name`.
_EDITABLE = ("documents", "segments", "mentions")

# The name under which `export` writes topics, documents and trends as the sheets of one Excel file.
WORKBOOK = "workbook"


@dataclass(frozen=True)
class Options:
    """The options of `export`. `Project.table` describes each field, and `Project.export` the last two."""

    level: str = "topic"
    with_text: bool = False
    period: str | None = None
    by: str | None = None
    formula: str | None = None
    cluster: str | None = None
    groups: str | Sequence[str] | None = None
    top: int | None = None
    sentiment: str | None = None
    topics: int | Sequence[int] | None = None
    term: str | None = None

    def for_table(self, name: str, *, in_print: bool = False) -> dict[str, Any]:
        """Return the options that a table takes, and refuse any other that was given."""
        taken = _DERIVED.get(name, _STORED_TABLE_OPTIONS)
        if name == "trends":
            taken = (*taken, "cluster", "sentiment")
        if name == WORKBOOK:
            taken = (*taken, "cluster")
        if name == "topics" and in_print:
            taken = _DERIVED["prevalence"]
        if name == METHODS:
            taken = ("formula", "cluster")
        for option, default in vars(Options()).items():
            if option not in taken and getattr(self, option) != default:
                flag = option.removesuffix("s").replace("_", "-")
                raise ConfigError(f"`{name}`{' in print' if in_print else ''} does not take --{flag}. Leave it out.")
        if self.top is not None and self.top < 1:
            raise ConfigError(f"--top is {self.top}. Give 1 or more.")
        return {option: getattr(self, option) for option in taken}


def build_table(tables: Tables, name: str, options: Options) -> Rows | Matrix:
    """Return one of the tables that docs/reference.md lists."""
    if name not in TABLES and name not in _DERIVED:
        raise ConfigError(f"There is no table {name!r}. {suggest(name, [*TABLES, *_DERIVED])}")
    options.for_table(name)
    if name in TABLES:
        table = tables.get(
            name,
            level=options.level,
            text=options.with_text,
            period=options.period,
            by=options.by,
            cluster=options.cluster,
            sentiment=options.sentiment,
        )
        return Rows(table.columns, list(map(_with_quotes_masked, table.rows))) if name == "topics" else table
    if name in ("prevalence", "effects", "outcomes"):
        return _selected(tables, _statistics(tables, name, options), options)
    if name == "audit":
        from topicflow.coding.audit.auditing import audit_table

        return audit_table(tables)
    if name == "validation":
        from topicflow.evaluation.validation.results import validation_table

        return validation_table(tables)
    derived = _from_model(tables, name, options)
    return derived if isinstance(derived, Matrix) else _selected(tables, derived, options)


def write_table(tables: Tables, name: str, path: Path, format_name: str | None, options: Options) -> None:
    """Write a table, the workbook, the methods or the digest to a file, whose name may imply the format."""
    if name in (METHODS, DIGEST):
        check_no_format(name, format_name)
        check_suffix(path, f"the {name}", PROSE_SUFFIXES)
        with replacing(path) as target, target.open("a", encoding="utf-8") as file:
            file.write(methods_of(tables, options) if name == METHODS else digest_of(tables))
        return
    if path.suffix.lower() in (*TABLE_SUFFIXES, *FIGURE_SUFFIXES) and not format_name:
        _write_for_paper(tables, name, path, options)
        return
    if name == WORKBOOK and not path.suffix:
        format_name = format_name or "xlsx"
    format_name = choose_format(format_name, path)
    if format_name == "npy" and name not in _MATRICES:
        raise ConfigError(f"Only these can be written as npy: {', '.join(_MATRICES)}. Choose another format.")
    if name == WORKBOOK:
        if format_name != "xlsx":
            raise ConfigError(f"A workbook is an Excel file, which {path.name} is not. End its name with .xlsx.")
        sheets = _workbook_sheets(tables, **options.for_table(name))
        writing.write_sheets(sheets, path, topic_names(SharedTables(tables)))
        return
    table = build_table(tables, name, options)
    if isinstance(table, Matrix):
        table.write(path, format_name, title=name)
    else:
        names = topic_names(tables) if name in _EDITABLE else []
        writing.write_file(table, path, format_name, title=name, topic_names=names)


def topic_names(tables: Tables) -> list[str]:
    """List the live topics' names, for a drop-down."""
    return sorted((topic.name for topic in tables.manifest.live_topics), key=str.casefold)


def write_to_address(
    tables: Tables,
    name: str,
    address: Address,
    format_name: str | None,
    options: Options,
    into: str | None,
    force: bool,
) -> None:
    """Write to an object store as to a file, or to the table `into` of a database."""
    from topicflow.exports import remote

    sources = tables.manifest.sources
    if not address.is_database:
        remote.write_to_store(
            lambda path: write_table(tables, name, path, format_name, options), address, sources, force=force
        )
        return
    if format_name or name in (METHODS, DIGEST, WORKBOOK, *_MATRICES):
        raise ConfigError("A database takes a table of rows, with no --format. Write this to a file or a bucket.")
    table = build_table(tables, name, options)
    assert isinstance(table, Rows)
    remote.write_to_database(table, address, into or f"topicflow_{name}", sources, force=force)


def check_no_format(name: str, format_name: str | None) -> None:
    """Refuse a table's format for the methods or the digest."""
    if format_name:
        raise ConfigError(f"`{name}` is a text, and no table. Leave --format out.")


def methods_of(tables: Tables, options: Options | None = None) -> str:
    """Return the paragraph that says how a project was made, analysed and checked."""
    from topicflow.coding.audit.auditing import overall_figures
    from topicflow.evaluation.validation.results import results_of
    from topicflow.pipeline.topic_tables import read_moves

    options = options or Options()
    options.for_table(METHODS)
    manifest = tables.manifest
    formula = options.formula or manifest.config["report"].get("formula")
    prevalence = effects = validation = None
    with without_notices():
        if len(manifest.counted_topics) > 1:
            prevalence = next(iter(_statistics(tables, "prevalence", options).rows))
        # The report leaves out a stored formula that cannot be estimated, and so does this.
        with nullcontext() if options.formula else suppress(TopicflowError):
            if formula and prevalence:
                effects = next(iter(_statistics(tables, "effects", replace(options, formula=formula)).rows))
        audit = overall_figures(tables)
    if (results := results_of(tables)) and results.n_changed < len(results.round.topics):
        validation = Validation(results.rows, results.round.seed, results.round.version, results.n_changed)
    n_moved = len(read_moves(tables.folder, manifest.tables))
    hidden = hidden_counts(tables.folder, manifest)
    study = Study(tables.overall_scores(), n_moved, hidden, prevalence, formula, effects, validation, audit)
    return methods_text(manifest, study)


def _write_for_paper(tables: Tables, name: str, path: Path, options: Options) -> None:
    """Write a table in print, or its figure. Both are passed on, and so are masked."""
    from topicflow.exports.paper.documents import write_printed
    from topicflow.exports.paper.figures import FIGURES, write_figure
    from topicflow.exports.paper.layouts import LAYOUTS

    is_figure = path.suffix.lower() in FIGURE_SUFFIXES
    if name not in (known := FIGURES if is_figure else LAYOUTS):
        raise ConfigError(
            f"{path}: only {', '.join(known)} can be written as {path.suffix}. "
            "For another table, end the name with .csv, .xlsx or .parquet."
        )
    options.for_table(name, in_print=True)
    shared = SharedTables(tables)

    def masked_rows(table: str) -> list[dict]:
        taken = {option: getattr(options, option) for option in _DERIVED.get(table, ())}
        # The model opens only by the stored settings, so its tables are masked as they come out.
        built = build_table(tables if table in _MODEL_TABLES_IN_PRINT else shared, table, Options(**taken))
        assert isinstance(built, Rows)
        rows = shared.shown(list(built.rows))
        for row in rows:
            if row["topic"] is not None:
                row["name"] = shared.manifest.topics[row["topic"]].name
        if not rows:
            raise ConfigError(f"`{table}` has no rows for these topics, so there is nothing to write.")
        return rows

    if is_figure:
        counted = options.topics or [topic.id for topic in tables.manifest.counted_topics]
        options = replace(options, topics=counted)
        write_figure(FIGURES[name], masked_rows(name), path)
    else:
        write_printed(LAYOUTS[name](masked_rows, shared.manifest), path)


def _selected(tables: Tables, table: Rows, options: Options) -> Rows:
    """Keep the rows of the topics that were asked for, and of the terms that start as `term` does."""
    if options.topics is None and options.term is None:
        return table
    rows = list(table.rows)
    if options.topics is not None:
        wanted = set(listed(options.topics))
        if unknown := wanted - {topic.id for topic in tables.manifest.live_topics}:
            raise ConfigError(f"There is no topic {min(unknown)}. `topicflow export PROJECT topics` lists the ids.")
        rows = [row for row in rows if {row["topic"], row.get("other_topic", row["topic"])} <= wanted]
    if options.term is not None:
        terms = list(dict.fromkeys(row["term"] for row in rows))
        rows = [row for row in rows if row["term"].startswith(options.term)]
        if not rows:
            raise ConfigError(f"The formula has no term {options.term!r}. {suggest(options.term, terms)}")
    return Rows(table.columns, rows)


def _with_quotes_masked(topic: dict[str, Any]) -> dict[str, Any]:
    """Mask what a topic's row quotes. Nobody asked for the text, and the table is passed on as `topics.csv` is."""
    examples = [example | {"text": mask_excerpt(example["text"])} for example in topic["examples"]]
    row: dict[str, Any] = topic | {"examples": examples}
    if row.get("description"):
        row["description"] = mask_personal(row["description"])
    return row


def _statistics(tables: Tables, name: str, options: Options) -> Rows:
    from topicflow.exports.statistics.effects import effects_table, outcomes_table, prevalence_table
    from topicflow.exports.statistics.observations import Observations

    if name == "prevalence":
        return prevalence_table(Observations(tables), options.cluster)
    if name == "effects":
        if not options.formula:
            raise ConfigError('`effects` needs a formula of metadata columns. Add one, as in --formula "party + year".')
        return effects_table(Observations(tables), options.formula, options.cluster, options.sentiment)
    if not options.by:
        raise ConfigError("`outcomes` needs a column of numbers to average. Add --by COLUMN.")
    return outcomes_table(Observations(tables), options.by, options.cluster, options.sentiment)


def _from_model(tables: Tables, name: str, options: Options) -> Rows | Matrix:
    from topicflow.exports import contrast, model_tables
    from topicflow.exports.model_tables import StoredFit
    from topicflow.exports.term_tables import TermTables

    fit = StoredFit(tables)
    match name:
        case "contrast":
            if not options.by:
                raise ConfigError("`contrast` needs a column that puts documents in groups. Add --by COLUMN.")
            return contrast.contrast_table(fit, options.by, listed(options.groups or ()), options.top, options.cluster)
        case "terms":
            return TermTables(fit).heaviest(options.top)
        case "keywords":
            return TermTables(fit).keywords(options.top)
        case "frex":
            return TermTables(fit).by_frex(options.top)
        case "similarity":
            return model_tables.similarity_table(fit)
        case "term-topic":
            return TermTables(fit).matrix()
        case "document-topic":
            return model_tables.document_topic_matrix(fit)
        case "vectors":
            return model_tables.vector_matrix(fit)
        case _:
            return model_tables.map_table(fit)


def _workbook_sheets(
    tables: Tables,
    *,
    with_text: bool = False,
    level: str = "topic",
    period: str | None = None,
    by: str | None = None,
    cluster: str | None = None,
) -> dict[str, Rows]:
    """Return each sheet's table, by its title, with personal data masked.

    The documents have their text unless the project's report has none; `with_text` adds it even then.
    There are trends if the documents have dates, or if `period` or `by` asks for them, and there is growth if
    any topic is rising or falling. There is a summary and sentiment if the texts hold opinions, and mentions if the
    report has them.
    """
    if level != "topic":
        raise ConfigError("The workbook lists topics, each with its theme. Leave --level out.")
    tables = SharedTables(tables, with_text=with_text)
    topics = tables.get("topics")
    if not tables.with_text:
        topics = Rows([name for name in topics.columns if name != "examples"], topics.rows)
    sheets = {"topics": topics}
    if tables.manifest.resolved.has_opinions:
        sentiment = tables.get("sentiment", text=tables.with_text)
        sheets = {"summary": summary_table(tables), **sheets, "sentiment": sentiment}
    sheets["documents"] = tables.get("documents", text=tables.with_text)
    if tables.manifest.resolved.unit == "segment" and tables.manifest.counts["segments"] < MAX_ROWS:
        segments = tables.get("segments", text=tables.with_text)
        # A speaker is a person, and the workbook is passed on.
        sheets["segments"] = Rows([name for name in segments.columns if name != "speakers"], segments.rows)
    # A long document's many mentions could overfill a sheet.
    if shows_mentions(tables.manifest) and tables.manifest.resolved.unit != "segment":
        sheets["mentions"] = _mentions_sheet(tables)
    if period or by or _has_dates(tables):
        sheets["trends"] = tables.get("trends", period=period, by=by, cluster=cluster)
    if tables.growth.rows:
        sheets["growth"] = tables.get("growth")
    return sheets


def _mentions_sheet(tables: SharedTables) -> Rows:
    mentions = tables.get("mentions", text=tables.with_text)
    if tables.manifest.resolved.has_opinions:
        return mentions
    return Rows([name for name in mentions.columns if name != "sentiment"], mentions.rows)


def _has_dates(tables: Tables) -> bool:
    """Whether any document that has a topic has a date."""
    return any(len(table.drop_null()) for table in tables.shard_tables(["date"], ["topic"]))

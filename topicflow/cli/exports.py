"""The `export` command."""

from typing import Annotated, Any

from typer import Argument, Option

import topicflow
from topicflow.cli.display import data_output
from topicflow.cli.options import ProjectPath
from topicflow.errors import ConfigError


def export(
    project: ProjectPath,
    table: Annotated[
        str,
        Argument(
            metavar="TABLE",
            help="documents, topics, segments, mentions, sentiment, shares, scores, trends, changes, moves, history, "
            "rejected, quotes, boilerplate, hidden, audit. For research: prevalence, effects, outcomes, contrast, "
            "keywords, frex, terms, similarity, validation, stability, term-topic, document-topic, vectors, map, and "
            "methods, a paragraph to cite. Or workbook, for the main tables in one Excel file; or digest, for what a "
            "version changed.",
        ),
    ],
    format: Annotated[
        str | None, Option(metavar="jsonl|json|csv|tsv|parquet|xlsx|npy", help="By default, that of FILE.")
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write to this file or address, not to stdout. For a paper: topics, effects or validation as .md, "
            ".tex or .docx; keywords, frex, similarity, prevalence or effects as .svg or .pdf.",
        ),
    ] = None,
    into: Annotated[
        str | None, Option("--table", metavar="NAME", help="In a database: by default, topicflow_TABLE.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a table or object that topicflow did not write.")] = False,
    level: Annotated[str, Option(metavar="theme|topic|subtopic", help="For topics: coarser or finer ones.")] = "topic",
    with_text: Annotated[
        bool, Option("--with-text", help="For documents, segments, mentions and sentiment: add the text.")
    ] = False,
    period: Annotated[str | None, Option(metavar="day|week|month|quarter|year|decade|auto", help="For trends.")] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="For trends and contrast: the groups. For outcomes: the number.")
    ] = None,
    formula: Annotated[
        str | None, Option(metavar="TERMS", help='For effects and methods: as in "party + s(date)".')
    ] = None,
    cluster: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For intervals and tests: what makes documents alike, or id for nothing."),
    ] = None,
    group: Annotated[
        list[str] | None, Option(metavar="VALUE", help="For contrast: a group to compare; may be repeated.")
    ] = None,
    top: Annotated[int | None, Option(metavar="N", help="For the tables of terms: how many to list.")] = None,
    topic: Annotated[
        list[int] | None, Option(metavar="ID", help="For a paper's tables and figures: only this; may be repeated.")
    ] = None,
    term: Annotated[str | None, Option(metavar="START", help="For effects: only the terms that start so.")] = None,
    sentiment: Annotated[
        str | None,
        Option(
            metavar="positive|negative|neutral|mixed|any",
            help="For trends, effects and outcomes: count these mentions.",
        ),
    ] = None,
    version: Annotated[int | None, Option(metavar="N", help="A kept version; by default, the current.")] = None,
) -> None:
    """Write one of a project's tables."""
    from topicflow.exports.digest import DIGEST
    from topicflow.exports.export import WORKBOOK, Options, check_no_format, methods_of
    from topicflow.exports.methods import METHODS
    from topicflow.exports.writing import choose_format, write_text_table

    opened = topicflow.load(project, version=version)
    options: dict[str, Any] = {
        "level": level,
        "with_text": with_text,
        "period": period,
        "by": by,
        "formula": formula,
        "cluster": cluster,
        "groups": group,
        "top": top,
        "sentiment": sentiment,
        "topics": topic or None,
        "term": term,
    }
    if output:
        opened.export(table, output, format=format, table=into, force=force, **options)
        return
    if into:
        raise ConfigError("--table names a table in a database. Give its address with -o.")
    if table in (METHODS, DIGEST):
        check_no_format(table, format)
        data_output().write(methods_of(opened._tables(), Options(**options)) if table == METHODS else opened.digest)
        return
    if table == WORKBOOK:
        raise ConfigError("A workbook needs a file. Add -o FILE.xlsx.")
    format_name = choose_format(format, None)
    write_text_table(opened._rows(table, **options), data_output(), format_name, for_excel=False)

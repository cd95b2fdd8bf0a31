"""The workbook that people send round: a project's topics, documents and trends as sheets of one Excel file."""

from topicflow.errors import ConfigError
from topicflow.outputs.sharing import SharedTables
from topicflow.outputs.tables import Rows, Tables

# What `export` calls it, in the place of a table's name.
WORKBOOK = "workbook"


def workbook_sheets(
    tables: Tables, *, with_text: bool = False, level: str = "topic", period: str | None = None, by: str | None = None
) -> dict[str, Rows]:
    """Return each sheet's table, by its title, with personal data masked.

    The documents have their text unless the project's report has none; `with_text` adds it even then.
    There are trends if the documents have dates, or if `period` or `by` asks for them.
    """
    if level != "topic":
        raise ConfigError("The workbook lists topics, each with its theme. Leave --level out.")
    tables = SharedTables(tables, with_text=with_text)
    topics = tables.get("topics")
    if not tables.with_text:
        topics = Rows([name for name in topics.columns if name != "examples"], topics.rows)
    sheets = {"topics": topics, "documents": tables.get("documents", text=tables.with_text)}
    if period or by or _has_dates(tables):
        sheets["trends"] = tables.get("trends", period=period, by=by)
    return sheets


def _has_dates(tables: Tables) -> bool:
    """Whether any document that has a topic has a date."""
    return any(len(table.drop_null()) for table in tables.shard_tables(["date"], ["topic"]))

"""The command line: parse, call the library, print."""

import atexit
import gc
import logging
import os
import sys

import typer

from topicflow.cli import choosing, explaining, fitting, reading, segmenting, training
from topicflow.errors import ConfigError, InputError, LockedError, ProjectError, TopicflowError

app = typer.Typer(
    help="Find the topics in a pile of text, and the places where each starts and ends.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(fitting.run, fitting.refresh, fitting.edit, fitting.rollback),
    *(reading.history, reading.export, reading.assign, reading.search, reading.ingest),
    *(segmenting.segment, segmenting.evaluate, training.train, training.tag),
    *(choosing.score, choosing.compare, choosing.tune, choosing.propose),
):
    app.command()(command)
app.add_typer(explaining.explain, name="explain")

_BAD_INPUT, _LOCKED = 2, 75


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("topicflow"))
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
) -> None:
    pass


class _ToStandardError(logging.Handler):
    """Looks the stream up each time, because a progress bar swaps it while it is on show."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(f"note: {record.getMessage()}\n")


def main(arguments: list[str] | None = None) -> None:
    if hasattr(sys.stdout, "reconfigure"):
        # Cron often sets no locale, and JSON Lines is UTF-8 whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    if arguments is None:
        # The process is ours. The libraries make a million lasting objects, which the collector would walk for seconds.
        gc.set_threshold(200_000, 20, 20)
        atexit.register(gc.freeze)
    logger, handler = logging.getLogger("topicflow"), _ToStandardError()
    logger.addHandler(handler)
    try:
        app(arguments, prog_name="topicflow")
    except LockedError as error:
        _fail(error, _LOCKED)
    except (InputError, ConfigError, ProjectError) as error:
        _fail(error, _BAD_INPUT)
    except TopicflowError as error:
        _fail(error, 1)
    except OSError as error:
        _fail(f"{error.filename or 'cannot write'}: {os.strerror(error.errno) if error.errno else error}.", 1)
    finally:
        logger.removeHandler(handler)


def _fail(message: object, status: int) -> None:
    sys.stderr.write(f"error: {message}\n")
    raise SystemExit(status)

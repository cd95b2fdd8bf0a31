"""The command line. Each command has a file, which parses its arguments, calls the library and prints.

The library's modules are imported inside the commands, so that `--help` starts quickly.
"""

import atexit
import errno
import gc
import logging
import os
import sys
from typing import NoReturn

import typer

from topicflow.cli import (
    approve,
    assign,
    check,
    compare,
    edit,
    evaluate,
    explain,
    export,
    history,
    ingest,
    propose,
    refresh,
    reply,
    review,
    rollback,
    run,
    score,
    search,
    segment,
    serve,
    tag,
    train,
    tune,
)
from topicflow.errors import ConfigError, InputError, LockedError, ProjectError, TopicflowError
from topicflow.terminal import escape_controls

# The exit status of any failure that has none of its own.
_EXIT_FAILURE = 1

# Bad input or settings get the usual status of a usage error.
_EXIT_BAD_INPUT = 2

# EX_TEMPFAIL in sysexits.h, which tells a scheduler that a later try may work.
_EXIT_LOCKED = 75

# In the order that `--help` lists them.
_COMMANDS = (
    run.run,
    refresh.refresh,
    serve.serve,
    edit.edit,
    review.review,
    rollback.rollback,
    history.history,
    check.check,
    approve.approve,
    export.export,
    assign.assign,
    search.search,
    ingest.ingest,
    segment.segment,
    evaluate.evaluate,
    train.train,
    tag.tag,
    reply.reply,
    score.score,
    compare.compare,
    tune.tune,
    propose.propose,
)

app = typer.Typer(
    help="Find the topics in a pile of text, and the places where each starts and ends.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in _COMMANDS:
    app.command()(command)
app.add_typer(explain.explain, name="explain")


def _show_version(wanted: bool) -> None:
    """Print the version and exit, if `--version` was given."""
    if wanted:
        from importlib.metadata import version

        typer.echo(version("topicflow"))
        raise typer.Exit


@app.callback()
def _global_options(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
) -> None:
    """Declare the options that come before a command."""


class _NoticeHandler(logging.Handler):
    """Writes the library's notices to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        # The stream is looked up each time, because a progress bar swaps it while it is on show.
        sys.stderr.write(f"note: {record.getMessage()}\n")


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and turn any expected error into a message and an exit status.

    By default, `arguments` are those of the process.
    """
    if hasattr(sys.stdout, "reconfigure"):
        # Cron often sets no locale, and JSON Lines is UTF-8 whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    owns_process = arguments is None
    if owns_process:
        _collect_garbage_rarely()

    logger = logging.getLogger("topicflow")
    handler = _NoticeHandler()
    logger.addHandler(handler)
    try:
        app(arguments, prog_name="topicflow")
    except LockedError as error:
        _fail(error, _EXIT_LOCKED)
    except (InputError, ConfigError, ProjectError) as error:
        _fail(error, _EXIT_BAD_INPUT)
    except TopicflowError as error:
        _fail(error, _EXIT_FAILURE)
    except OSError as error:
        _fail(_describe_os_error(error), _EXIT_FAILURE)
    finally:
        logger.removeHandler(handler)


def _collect_garbage_rarely() -> None:
    """Spare the garbage collector from walking the libraries' million lasting objects, which takes seconds."""
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)


def _describe_os_error(error: OSError) -> str:
    """Return the file and the cause, as in "out.csv: Permission denied."."""
    place = error.filename or "cannot write the output"
    cause = os.strerror(error.errno) if error.errno else error
    remedy = " Free some space there, and repeat the command." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
    return f"{place}: {cause}.{remedy}"


def _fail(message: object, status: int) -> NoReturn:
    """Print an error to standard error, and exit with `status`."""
    sys.stderr.write(f"error: {escape_controls(str(message))}\n")
    raise SystemExit(status)

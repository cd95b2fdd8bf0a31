"""The command line: the table of commands, and exit statuses.

Each feature has a file here, whose commands parse their arguments, call the library and print. To add a command, write
such a function and list it in `_COMMANDS_BY_JOB`. Import the library inside it, so that `--help` starts quickly.
"""

import atexit
import errno
import gc
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from topicflow.cli import (
    coding,
    editing,
    evaluation,
    explain,
    exports,
    pipeline,
    replies,
    report,
    segmentation,
    store,
    training,
    validation,
)
from topicflow.errors import ConfigError, InputError, LockedError, ProjectError, TopicflowError
from topicflow.support.messages import escape_controls, redact

# The exit status of any failure that has none of its own.
_EXIT_FAILURE = 1

# Bad input or settings get the usual status of a usage error.
_EXIT_BAD_INPUT = 2

# EX_TEMPFAIL in sysexits.h, which tells a scheduler that a later try may work.
_EXIT_LOCKED = 75

# The functions, in the order that `--help` lists them.
_COMMANDS_BY_JOB: dict[str, list[Any]] = {
    "Everyday": [
        pipeline.run,
        report.serve,
        exports.export,
        pipeline.refresh,
        segmentation.segment,
        pipeline.search,
        pipeline.assign,
    ],
    "Correct the topics": [editing.edit, editing.review, coding.audit],
    "Look after a project": [store.history, editing.rollback, store.check, store.approve],
    "Judge and choose a model": [
        evaluation.score,
        validation.validate,
        evaluation.compare,
        evaluation.tune,
        evaluation.propose,
        segmentation.evaluate,
    ],
    "Learn from your own labels and dialogues": [training.train, coding.tag, replies.reply],
    "Look into a surprise": [pipeline.ingest],
}

# `explain` has commands of its own, so it is added apart, and listed under this job.
_JOB_OF_EXPLAIN = "Look into a surprise"

# A limit on a command's summary that cuts none of them.
_WHOLE_SENTENCE = 200


@contextmanager
def _redacting_usage_errors() -> Iterator[None]:
    """Redact typer's own errors, which quote a bad argument. Their class is not public, so they go by their method."""
    try:
        yield
    except Exception as error:
        if hasattr(error, "format_message"):
            message = escape_controls(redact(error.format_message()))
            error.format_message = lambda: message
        raise


class _GroupedCommands(TyperGroup):
    """The top command, whose help lists the others by job."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse what comes before the command."""
        with _redacting_usage_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Parse the command's arguments, and run it."""
        with _redacting_usage_errors():
            return super().invoke(ctx)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Write a section for each job."""
        width = max(map(len, self.commands))
        for job, functions in _COMMANDS_BY_JOB.items():
            names = [function.__name__ for function in functions]
            if job == _JOB_OF_EXPLAIN:
                names.append("explain")
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(_WHOLE_SENTENCE)) for name in names]
            with formatter.section(job):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_GroupedCommands,
    help="Find the topics in a pile of text, and the places where each starts and ends.",
    epilog="To start: topicflow run FILE -o PROJECT",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in _COMMANDS_BY_JOB.values():
    for command in commands:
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
        sys.stderr.write(f"note: {redact(record.getMessage())}\n")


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
    except Exception:
        if not owns_process:
            raise
        sys.stderr.write(escape_controls(redact(traceback.format_exc())))
        raise SystemExit(_EXIT_FAILURE) from None
    finally:
        # Only a command that has used an embeddings server has imported this.
        if hosted := sys.modules.get("topicflow.embed.hosted"):
            hosted.report_usage()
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
    sys.stderr.write(f"error: {escape_controls(redact(str(message)))}\n")
    raise SystemExit(status)

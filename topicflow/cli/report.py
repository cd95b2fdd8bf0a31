"""The `serve` command."""

import sys
import webbrowser
from contextlib import suppress
from typing import Annotated

from typer import Option

import topicflow
from topicflow.cli.display import print_lines
from topicflow.cli.options import ProjectPath


def serve(
    project: ProjectPath,
    port: Annotated[int, Option(metavar="N", help="The port to listen on; by default, any free one.")] = 0,
    read_only: Annotated[bool, Option("--read-only", help="Refuse every edit.")] = False,
    open_browser: Annotated[bool, Option("--open", help="Open the address in your browser.")] = False,
) -> None:
    """Read, search and correct a project in the browser. Only this machine can reach it."""
    with topicflow.serve(project, port=port, read_only=read_only) as server:
        print_lines(server.url)
        sys.stdout.flush()
        rights = "read" if read_only else "read and edit"
        sys.stderr.write(
            f"Open that address. Anyone on this machine who has it can {rights} the project. Ctrl+C stops.\n"
        )
        if open_browser:
            # The browser's command line is open to every user of the machine.
            webbrowser.open(server.one_time_url())
        with suppress(KeyboardInterrupt):
            server.wait()

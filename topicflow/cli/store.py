"""The `check`, `approve` and `history` commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import topicflow
from topicflow.cli.display import print_json_lines, print_lines, print_rows
from topicflow.cli.options import AsJson, ProjectPath
from topicflow.errors import ProjectError


def check(
    project: ProjectPath,
    repair: Annotated[
        bool, Option("--repair", help="Rebuild what can be derived, or else fall back to the newest whole version.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Verify every stored file against its checksum. The exit status is 2 if any is damaged."""
    summary = topicflow.check(project, repair=repair, progress=True)
    if as_json:
        print_json_lines([summary])
    else:
        print_lines(*_check_lines(summary))
    if not summary["whole"]:
        files = ", ".join(found["file"] for found in summary["damage"])
        raise ProjectError(
            f"{project} is damaged. Restore {files} from a copy, or run `topicflow check {project} --repair`."
        )


def _check_lines(summary: dict[str, Any]) -> list[str]:
    lines = []
    for found in summary["damage"]:
        users = f" ({_versions(found['versions'])})" if found["versions"] else ""
        lines.append(f"{found['file']} {found['fault']}{users}.")
    lines.extend(summary["repairs"])
    if summary["whole"] and summary["versions"]:
        lines.append(f"{summary['project']} is whole: {summary['files']:,} files in {_versions(summary['versions'])}.")
    elif summary["whole"]:
        lines.append(f"{summary['project']} has no finished version yet. Repeat the `topicflow run`; it will resume.")
    if summary["without_checksum"]:
        lines.append(f"{summary['without_checksum']:,} files have no checksum, and were only read through.")
    return lines


def _versions(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"version {numbers[0]}"
    return f"{len(numbers)} versions, from {numbers[0]} to {numbers[-1]}"


def approve(
    path: Annotated[Path, Argument(metavar="PROJECT", help="A project, a saved model, a tagger or a ranker.")],
    values: Annotated[
        list[str] | None, Argument(metavar="[VALUE...]", help="What to approve. With none, only list.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Approve all that it names.")] = False,
    as_json: AsJson = False,
) -> None:
    """List or approve the endpoints, clusters, sources and models that a project names."""
    rows = topicflow.approve(path, values or (), all=everything)
    if as_json:
        print_json_lines(rows)
    elif rows:
        # Not a table, which would cut a long value short.
        print_lines(*(f"{row['state']}  {row['kind']:<8}  {row['value']!r}" for row in rows))
    else:
        print_lines(f"{path} names nothing that needs approval.")


def history(project: ProjectPath, as_json: AsJson = False) -> None:
    """List the versions that a project keeps."""
    table = topicflow.load(project)._rows("history")
    if as_json:
        print_json_lines(table.rows)
    else:
        print_rows(table.columns, table.rows)

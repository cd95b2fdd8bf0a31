"""The `validate` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import topicflow
from topicflow.cli.display import print_frame, print_lines, print_table
from topicflow.cli.options import AsJson, ProjectPath


def validate(
    project: ProjectPath,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FOLDER", help="Write each coder's workbooks here.")
    ] = None,
    coder: Annotated[
        list[str] | None, Option(metavar="NAME", help="A coder; may be repeated. By default, two.")
    ] = None,
    size: Annotated[int | None, Option(metavar="N", help="How many items of topic intrusion; by default, 20.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Draw other tasks.")] = None,
    from_files: Annotated[
        list[Path] | None, Option("--from", metavar="FILE", help="A filled workbook, or a folder; may be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Have people judge the topics blind, and give their precision and agreement."""
    from topicflow.evaluation.validation.validating import USUAL_CODERS
    from topicflow.evaluation.validation.workbooks import workbook_paths

    results = topicflow.validate(project, output, coders=coder or (), size=size, seed=seed, from_files=from_files or ())
    if as_json:
        print_frame(results, as_json=True)
    elif output:
        print_lines(
            *(" then ".join(map(str, workbook_paths(output, name))) for name in coder or USUAL_CODERS),
            "Give a coder the second workbook only when the first is back, since it shows the answers. Then:",
            f"  topicflow validate {project} --from {output}",
        )
    else:
        rows = results.astype(object).where(results.notna(), None).to_dict("records")
        columns = ["task", "coder", "items", "result", "chance", "p", "alpha"]
        print_table(columns, [_cells(row) for row in rows if row["topic"] is None])
        print_lines("", f"In brackets are 95% intervals. For each topic: topicflow export {project} validation")


def _cells(row: dict[str, Any]) -> list[Any]:
    """Lay out a row of the results for a terminal."""

    def figure(name: str, form: str = ".2f") -> str:
        return "" if row[name] is None else format(row[name], form)

    interval = "" if row["low"] is None else f" ({figure('low')}-{figure('high')})"
    tests = [figure("chance"), figure("p", ".2g"), figure("alpha")]
    return [row["task"], row["coder"] or "(all)", row["items"], figure("value") + interval, *tests]

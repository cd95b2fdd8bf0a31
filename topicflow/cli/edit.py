"""The `edit` command."""

from typing import Annotated

from typer import Option

import topicflow
from topicflow.cli.display import print_json_lines, show_summary
from topicflow.cli.options import AsJson, ProjectPath
from topicflow.errors import ConfigError


def edit(
    project: ProjectPath,
    rename: Annotated[list[str] | None, Option(metavar="ID=NAME", help="Give a topic another name.")] = None,
    merge: Annotated[list[str] | None, Option(metavar="ID,ID...", help="Make one topic, with the first id.")] = None,
    retire: Annotated[
        list[int] | None, Option(metavar="ID", help="End a topic; its texts go to the next best.")
    ] = None,
    forget: Annotated[
        list[str] | None,
        Option(metavar="DOCUMENT", help="Erase the document with this id from every version and the cache, for good."),
    ] = None,
    name_afresh: Annotated[
        bool, Option("--name-afresh", help="Give a new name to each topic that you have not named.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Rename, merge and retire topics, or erase documents. Each option may be repeated."""
    try:
        names = _parse_renames(rename or [])
        groups = [_parse_ids(group) for group in merge or []]
    except ValueError:
        raise ConfigError(
            'Topics are given by id. Write, for instance, --rename 3="Late cards" or --merge 3,5.'
        ) from None
    summary = topicflow.load(project).edit(
        rename=names, merge=groups, retire=retire or [], forget=forget or [], name_afresh=name_afresh, progress=True
    )
    if as_json:
        print_json_lines([summary])
    else:
        show_summary(summary)


def _parse_renames(pairs: list[str]) -> dict[int, str]:
    """Turn ["3=Late cards"] into {3: "Late cards"}."""
    names = {}
    for pair in pairs:
        topic_id, name = pair.split("=", 1)
        names[int(topic_id)] = name
    return names


def _parse_ids(group: str) -> list[int]:
    """Turn "3,5" into [3, 5]."""
    return [int(topic_id) for topic_id in group.split(",")]

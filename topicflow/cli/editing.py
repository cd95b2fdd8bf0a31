"""The `edit`, `review` and `rollback` commands."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, confirm

import topicflow
from topicflow.cli.display import print_json_lines, print_lines, print_table, show_changes, show_summary
from topicflow.cli.options import AsJson, ProjectPath
from topicflow.errors import ConfigError

# The largest movements between topics say what an edit does. The rest would fill the screen.
_MOST_MOVEMENTS_SHOWN = 10

# So many of those have their sample texts shown too.
_MOST_MOVEMENTS_SAMPLED = 3

# Enough to judge a short text by, in a line or two of a terminal.
_EXCERPT_CHARACTERS = 140


def edit(
    project: ProjectPath,
    rename: Annotated[list[str] | None, Option(metavar="ID=NAME", help="Give a topic another name.")] = None,
    merge: Annotated[list[str] | None, Option(metavar="ID,ID...", help="Make one topic, with the first id.")] = None,
    retire: Annotated[
        list[int] | None, Option(metavar="ID", help="End a topic; its texts go to the next best.")
    ] = None,
    split: Annotated[
        list[str] | None, Option(metavar="ID[=PARTS]", help="Divide a topic; by default, into its subtopics.")
    ] = None,
    move: Annotated[
        list[str] | None,
        Option(metavar="PLACE=TOPIC", help="Put a document (ID), or a passage or mention (ID@START-END), in a topic."),
    ] = None,
    unmove: Annotated[list[str] | None, Option(metavar="PLACE", help="Let the model decide again.")] = None,
    add_boundary: Annotated[list[str] | None, Option(metavar="ID@OFFSET", help="Start a passage there.")] = None,
    remove_boundary: Annotated[
        list[str] | None, Option(metavar="ID@START", help="Join that passage with the one before.")
    ] = None,
    shift_boundary: Annotated[
        list[str] | None, Option(metavar="ID@START=OFFSET", help="Let that passage start elsewhere.")
    ] = None,
    ignore: Annotated[
        list[int] | None, Option(metavar="ID", help="Leave a topic out of headlines and trends; it keeps its texts.")
    ] = None,
    unignore: Annotated[list[int] | None, Option(metavar="ID", help="Count an ignored topic again.")] = None,
    accept: Annotated[list[int] | None, Option(metavar="ID", help="Keep a suggested code as a code.")] = None,
    new_topic: Annotated[
        str | None, Option(metavar="NAME", help='Make a topic from --search or --document; "" has it named.')
    ] = None,
    search: Annotated[str | None, Option(metavar="WORDS", help="What the new topic is about.")] = None,
    document: Annotated[
        list[str] | None, Option(metavar="PLACE", help="A document, passage or mention of the new topic.")
    ] = None,
    exact: Annotated[bool, Option("--exact", help="Give the new topic only those texts, and no like ones.")] = False,
    from_file: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Take the changed topics and names in an exported table.")
    ] = None,
    learn: Annotated[
        bool, Option("--learn", help="Let like texts follow the moves. It first shows how many would.")
    ] = False,
    yes: Annotated[bool, Option("--yes", help="With --learn: go ahead without asking.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
    undo: Annotated[bool, Option("--undo", help="Take back the last edit; again, the one before.")] = False,
    redo: Annotated[bool, Option("--redo", help="Make the edit that was last undone again.")] = False,
    forget: Annotated[
        list[str] | None,
        Option(metavar="DOCUMENT", help="Erase the document with this id from every version and the cache, for good."),
    ] = None,
    name_afresh: Annotated[
        bool, Option("--name-afresh", help="Give a new name to each topic that you have not named.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Correct the topics, or erase documents. Options with an id may be repeated."""
    try:
        edits: dict[str, Any] = {
            "rename": _parse_renames(rename or []),
            "merge": [_parse_ids(group) for group in merge or []],
            "split": _parse_splits(split or []),
            "move": _parse_places(move or []),
            "shift_boundary": _parse_places(shift_boundary or []),
        }
    except ConfigError:
        raise
    except ValueError:
        raise ConfigError(
            'Topics are given by id. Write, for instance, --rename 3="Late cards", --merge 3,5, --split 3=2, '
            "--move ticket-7=3 or --shift-boundary speech@1200=1350."
        ) from None
    edits.update(retire=retire or [], unmove=unmove or [], ignore=ignore or [], unignore=unignore or [])
    edits.update(accept=accept or [], add_boundary=add_boundary or [], remove_boundary=remove_boundary or [])
    edits.update(new_topic=new_topic, search=search, documents=document or [], exact=exact, learn=learn)
    edits.update(from_file=from_file, undo=undo, redo=redo, forget=forget or [], name_afresh=name_afresh, progress=True)

    opened = topicflow.load(project)
    needs_consent = learn and not (yes or dry_run)
    _show_edit(opened.edit(**edits, dry_run=dry_run or needs_consent), as_json=as_json)
    if not needs_consent:
        return
    if not sys.stdin.isatty():
        sys.stderr.write("note: Nothing has changed. Add --yes to go ahead.\n")
    elif confirm("Go ahead?", err=True):
        _show_edit(opened.edit(**edits), as_json=as_json)


def _show_edit(summary: dict[str, Any], *, as_json: bool) -> None:
    """Print what an edit did or would do: where texts go, and before the fact, some of those texts."""
    if as_json:
        print_json_lines([summary])
        return
    if summary.get("dry_run"):
        print_lines(summary["message"])
        show_changes(summary["changes"])
        print_lines(
            *(f"Topic {it['topic']}, {it['was']!r}, would be named {it['name']!r}." for it in summary["renamed"])
        )
    else:
        show_summary(summary)
        if summary["changed"] and "message" in summary:
            print_lines(summary["message"])
    movements = summary.get("movements", [])[:_MOST_MOVEMENTS_SHOWN]
    if movements:
        rows = [[it["count"], it["unit"], _topic_at(it, "from"), _topic_at(it, "to")] for it in movements]
        print_table(["count", "of", "from", "to"], rows)
    for movement in movements[:_MOST_MOVEMENTS_SAMPLED] if summary.get("dry_run") else []:
        if movement["samples"] and movement["unit"] == movements[0]["unit"]:
            print_lines("", f"From {_topic_at(movement, 'from')} to {_topic_at(movement, 'to')}:")
            for sample in movement["samples"]:
                place = sample["id"] if movement["unit"] == "documents" else "{id}@{start}-{end}".format(**sample)
                print_lines(f"  {place}  {sample['text'][:_EXCERPT_CHARACTERS]}")


def _topic_at(movement: dict[str, Any], end: str) -> str:
    return "no topic" if movement[end] is None else f"{movement[end]} {movement[f'{end}_name'] or '(new)'}"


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


def _parse_splits(splits: list[str]) -> dict[int, int | None]:
    """Turn ["3=2", "5"] into {3: 2, 5: None}."""
    parts_by_topic: dict[int, int | None] = {}
    for split in splits:
        topic_id, equals, n_parts = split.partition("=")
        if int(topic_id) in parts_by_topic:
            raise ConfigError(f"Topic {topic_id} is split twice. Give it once.")
        parts_by_topic[int(topic_id)] = int(n_parts) if equals else None
    return parts_by_topic


def _parse_places(pairs: list[str]) -> dict[str, int]:
    """Turn ["a=b=3"] into {"a=b": 3}, since a document's id may hold any character."""
    topics: dict[str, int] = {}
    for pair in pairs:
        document_id, topic_id = pair.rsplit("=", 1)
        if topics.setdefault(document_id, int(topic_id)) != int(topic_id):
            raise ConfigError(f"{document_id!r} is moved to two topics or offsets. Give it one.")
    return topics


def review(
    project: ProjectPath,
    count: Annotated[int, Option(metavar="N", help="How many to list.")] = 100,
    topic: Annotated[int | None, Option(metavar="ID", help="Only those of this topic.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write a table to correct, for `edit --from`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the documents or passages most worth checking: those whose answers would teach the model most."""
    from topicflow.exports.export import topic_names
    from topicflow.exports.writing import check_table_file, choose_format, write_file
    from topicflow.support.written import working_on

    opened = topicflow.load(project)
    if output:
        with working_on(opened.path):
            check_table_file(output, opened._manifest.source_paths)
            names = topic_names(opened._tables())
            write_file(opened._for_review(count, topic), output, choose_format(None, output), topic_names=names)
        return
    table = opened._for_review(count, topic)
    if as_json:
        print_json_lines(table.rows)
    else:
        rows = [
            [row["topic"], row["topic_name"], row["place"], row["text"][:_EXCERPT_CHARACTERS]] for row in table.rows
        ]
        print_table(["topic", "name", "place", "text"], rows)


def rollback(
    project: ProjectPath,
    version: Annotated[
        int | None, Argument(metavar="[VERSION]", help="By default, the one before the current.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Return to an earlier version. The versions since then stay in the history."""
    from topicflow.editing.rollback import roll_back
    from topicflow.store.folder import ProjectFolder

    # The project is opened only afterwards, since its current version may be the one that is damaged.
    written = roll_back(ProjectFolder(project.expanduser()), version)
    summary = topicflow.load(project, version=written.version)._summary()
    if as_json:
        print_json_lines([summary])
    else:
        show_summary(summary)

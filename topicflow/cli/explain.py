"""The `explain` commands: `boundaries`, `topic`, `attention` and `cleaning`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import topicflow
from topicflow.cli.display import print_json_lines, print_lines, print_table, printable
from topicflow.cli.options import AsJson, ConfigFile, Encoder, Inputs, ProjectPath, with_input_flags

# A sentence is cut to this, so that it takes about one line of the table.
_SENTENCE_CHARACTERS = 110

# The table lists only the heaviest words. The heat map and the JSON have them all.
_MAX_WORDS_SHOWN = 12

# Each block of a bar stands for a tenth.
_FULL_BAR_LENGTH = 10

explain = Typer(
    help="Show what is behind a boundary or a topic, or what was hidden.", no_args_is_help=True, rich_markup_mode=None
)
HeatMap = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Also write a heat map, as HTML.")]


@explain.command()
@with_input_flags
def boundaries(
    inputs: Inputs,
    output: HeatMap = None,
    encoder: Encoder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
    *,
    settings: dict[str, Any],
) -> None:
    """For each cut, the sentences that the segmenter attended to."""
    cuts = topicflow.explain_boundaries(inputs, output=output, encoder=encoder, config=config, settings=settings)
    if as_json:
        print_json_lines(cuts)
    elif not cuts:
        print_lines("No boundary was found.")
    else:
        for cut in cuts:
            _show_cut(cut)


@explain.command()
def topic(
    project: ProjectPath,
    text: Annotated[str | None, Argument(metavar="[TEXT]", help="Any text.")] = None,
    id: Annotated[
        str | None, Option("--id", metavar="ID", help="Instead of TEXT: one of the project's documents.")
    ] = None,
    method: Annotated[str, Option(metavar="rollout|flow", help="Flow is for short texts.")] = "rollout",
    output: HeatMap = None,
    as_json: AsJson = False,
) -> None:
    """The words that put a text in its topic."""
    explained = topicflow.load(project).explain(text, id=id, method=method, output=output)
    if as_json:
        print_json_lines([explained])
    else:
        _show_words(explained)


@explain.command()
def attention(project: ProjectPath, output: HeatMap = None, as_json: AsJson = False) -> None:
    """How much each topic's words attend to each other."""
    from topicflow.support.progress import Progress

    rows = list(topicflow.load(project)._attention(output, Progress(show=True)).rows)
    if as_json:
        print_json_lines(rows)
    elif not rows:
        print_lines("The keywords of different topics meet too rarely in these texts to give a baseline.")
    else:
        own = [row for row in rows if row["topic"] == row["other_topic"]]
        cells = [[row["topic"], row["name"], f"{row['ratio']:.2f}", row["pairs"]] for row in own]
        print_table(["Topic", "Name", "Attention", "Pairs of words"], cells)
        print_lines("", "Words of different topics get 1, at the same distances.")


@explain.command()
def cleaning(
    project: ProjectPath,
    text: Annotated[str | None, Argument(metavar="[TEXT]", help="Any text.")] = None,
    id: Annotated[
        str | None, Option("--id", metavar="ID", help="Instead of TEXT: one of the project's documents.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """A text with its hidden spans, and what the model reads of it."""
    explained = topicflow.load(project).explain_cleaning(text, id=id)
    if as_json:
        print_json_lines([explained])
        return
    print_lines(*_with_marked_spans(explained["text"], explained["hidden"]).splitlines(), "")
    if explained["kept"]:
        print_lines("Some wrapping is kept, since nothing else would be left.")
    if explained["hidden"]:
        print_lines("The model reads:", *explained["clean_text"].splitlines())
    else:
        print_lines("Nothing is hidden.")


def _with_marked_spans(text: str, spans: list[dict[str, Any]]) -> str:
    """Return a text with each span in double brackets, after its kind."""
    parts = []
    position = 0
    for span in spans:
        parts.append(f"{text[position : span['start']]}⟦{span['kind']}: {span['text']}⟧")
        position = span["end"]
    return "".join([*parts, text[position:]])


def _show_cut(cut: dict[str, Any]) -> None:
    """Print the sentences around one cut, each with a bar for the attention that it got."""
    largest_weight = max(sentence["weight"] for sentence in cut["sentences"]) or 1
    rows = []
    for sentence in cut["sentences"]:
        follows_cut = sentence["index"] == cut["boundary"]
        mark = "CUT >" if follows_cut else _bar(sentence["weight"] / largest_weight)
        rows.append([sentence["index"], mark, sentence["text"][:_SENTENCE_CHARACTERS]])
    heading = f"{cut['id']}: the cut before sentence {cut['boundary']}, confidence {cut['confidence']:.2f}"
    print_lines(printable(heading))
    print_table(["No.", "Attention", "Sentence"], rows)
    print_lines("")


def _show_words(explained: dict[str, Any]) -> None:
    """Print the words that weigh most for a text's topic, and what deleting them does to its score."""
    words = [word for word in explained["words"] if word["weight"] > 0]
    words.sort(key=lambda word: -word["weight"])
    rows = [[word["word"], f"{word['weight']:.2f}", _bar(word["weight"])] for word in words[:_MAX_WORDS_SHOWN]]
    print_lines(printable(f"Topic {explained['topic']}: {explained['name']}"), "")
    print_table(["Word", "Weight", ""], rows)
    print_lines(
        "",
        f"The topic's score is {explained['score']:.2f}. Without the top {explained['deleted']} word(s) it is "
        f"{explained['score_without_top']:.2f}; without as many at random, {explained['score_without_random']:.2f}.",
    )


def _bar(share: float) -> str:
    """Draw a share from 0 to 1 as a bar of blocks."""
    return "█" * round(_FULL_BAR_LENGTH * share)

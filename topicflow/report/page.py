"""Rendering pages: each is one file, with nothing fetched from elsewhere."""

import json
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from topicflow.errors import ConfigError
from topicflow.exports.opinions import rise_in_words
from topicflow.exports.statistics.periods import day_in_words
from topicflow.report import wording
from topicflow.report.figures import style
from topicflow.support.written import check_output, replacing

_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def render(template: str, **content: Any) -> str:
    """Fill one of the files in `templates/` with `content`, which is escaped as HTML."""
    return _environment().get_template(template).render(**content)


def script_json(value: Any) -> str:
    """Encode a value as compact JSON that is safe inside a script element, which only `<` could end."""
    return _JSON.encode(value).replace("<", "\\u003c")


def check_page_path(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise a `ConfigError` unless `path` is a name for an HTML file that can be written, and is no input."""
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"{path}: this is written as a web page. Give a name that ends in .html.")
    check_output(path, inputs)


def write_page(path: Path, template: str, **content: Any) -> None:
    """Render a template to an HTML file, which is replaced in one atomic step."""
    check_page_path(path)
    with replacing(path) as scratch:
        scratch.write_text(render(template, **content), encoding="utf-8")


@cache
def _environment() -> Environment:
    """Set up Jinja, with the filters and globals that the templates use."""
    environment = Environment(
        loader=PackageLoader("topicflow.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Compact JSON keeps the page small.
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "colour": style.topic_colour,
        "trust": wording.trust,
        "counted": wording.counted,
        "day": day_in_words,
        "script_json": script_json,
        "percent": wording.percent,
        "rise": rise_in_words,
        "shortened": wording.shortened,
        "signed": wording.signed,
        "thousands": wording.thousands,
    }
    environment.globals |= {
        "metric_words": wording.METRICS,
        "change_words": wording.CHANGES,
        "action_words": wording.ACTIONS,
        "plotly_script": _plotly_script,
    }
    return environment


@cache
def _plotly_script() -> str:
    """Read plotly.js from the installed package, without the cost of importing it."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    script = Path(spec.origin).parent / "package_data" / "plotly.min.js"
    return script.read_text("utf-8")

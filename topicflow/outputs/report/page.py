"""Rendering pages: each is one file, with nothing fetched from elsewhere."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from topicflow.errors import ConfigError
from topicflow.files import atomic
from topicflow.outputs.report import figures, wording


def render(template: str, **content: Any) -> str:
    return _environment().get_template(template).render(**content)


def check_page_path(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"{path}: this is written as a web page. Give a name that ends in .html.")


def write_page(path: Path, template: str, **content: Any) -> None:
    check_page_path(path)
    with atomic(path.expanduser()) as scratch:
        scratch.write_text(render(template, **content), encoding="utf-8")


@cache
def _environment() -> Environment:
    loader = PackageLoader("topicflow.outputs.report", "templates")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"colour": figures.colour, "trust": wording.trust, "counted": wording.counted}
    environment.globals |= {"meanings": wording.MEANINGS, "plotly": _plotly}
    return environment


def _plotly() -> Markup:
    """The library's own copy of its script, found without the cost of importing it."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Markup((Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8"))

"""Rendering `report.html`: one file, with nothing fetched from elsewhere."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_report(*, topics: list[dict], scores: dict[str, float], about: dict[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader("topicflow.report", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    by_size = sorted(topics, key=lambda topic: -topic["size"])
    return environment.get_template("report.html").render(topics=by_size, scores=scores, **about)

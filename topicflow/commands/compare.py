"""One corpus, embedded once in a temporary project, on which many models or settings can be tried."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from topicflow.commands.run import first_draft
from topicflow.config import Config, build_config
from topicflow.metrics.registry import METRICS
from topicflow.notices import collect_notices
from topicflow.outputs.tables import Rows, Tables, rounded
from topicflow.pipeline.components import Components, check_settings
from topicflow.pipeline.draft import Draft
from topicflow.pipeline.executors.local import Runner
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.scoring import label_agreement, score_rows
from topicflow.store.folder import ProjectFolder

COMPARED = ("quality", "npmi", "c_v", "diversity", "coverage")


class Workbench:
    def __init__(self, base: Draft) -> None:
        self.base = base

    def attempt(self, settings: dict[str, Any], metrics: Sequence[str], label: str | None) -> dict[str, Any]:
        """Fit with these settings on top of the bench's. `seconds` covers fitting, assigning and describing."""
        base, started = self.base, time.perf_counter()
        components = Components(base.folder, varied(base.config, settings), base.components.settled)
        components.encoder = base.components.encoder
        draft = Draft(Runner(base.folder, Progress()), components, base.intake, None)
        draft.sample = base.sample
        draft.fit()
        manifest = draft.complete("run")
        figures = {"topics": len(manifest.live_topics), "seconds": round(time.perf_counter() - started, 1)}
        rows = score_rows(draft, [name for name in metrics if name in METRICS], must_succeed=True)
        figures |= {row["metric"]: row["value"] for row in rows if row["topic"] is None}
        return figures | (label_agreement(Tables(base.folder, manifest), label) if label else {})


def varied(config: Config, settings: dict[str, Any]) -> Config:
    """Options and guides belong to one model, and are not handed to another."""
    stored = config.model_dump()
    if settings.get("model.name", config.model.name) != config.model.name:
        stored["model"] |= {"options": {}, "guides": []}
    return build_config(stored, {"describe.names": "keywords", "score.extra": []}, settings)


@contextmanager
def workbench(data: Any, config: Config, progress: Progress) -> Iterator[Workbench]:
    with tempfile.TemporaryDirectory(prefix="topicflow-") as path, collect_notices():
        yield Workbench(first_draft(data, ProjectFolder(Path(path)), config, progress, None, needs_encoder=True))


def compare_models(
    data: Any, config: Config, models: Sequence[str], counts: Sequence[int | str], label: str | None, progress: Progress
) -> Rows:
    attempts = [
        {"model.name": name, "model.topics": count} for name in models for count in counts or [config.model.topics]
    ]
    for settings in attempts:
        check_settings(varied(config, settings))
    with workbench(data, config, progress) as bench:
        metrics = list(dict.fromkeys([*COMPARED, *config.score.extra]))
        rows = [
            rounded({"model": settings["model.name"]} | bench.attempt(settings, metrics, label))
            for settings in progress.track("Comparing", attempts)
        ]
    return Rows(list(rows[0]), rows)

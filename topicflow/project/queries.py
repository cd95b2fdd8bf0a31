"""The methods of a `Project` that put a question to its model, and change nothing."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.commands.arguments import listed
from topicflow.config import input_overrides
from topicflow.errors import ConfigError
from topicflow.outputs.frames import as_frame, with_input_index
from topicflow.outputs.tables import Rows
from topicflow.pipeline.executors.progress import Progress
from topicflow.project.state import ProjectState

if TYPE_CHECKING:
    import pandas as pd


class Queries(ProjectState):
    """Assigning, searching, scoring, explaining and reviewing."""

    def assign(
        self,
        data: Any,
        *,
        embeddings: Any = None,
        settings: dict[str, Any] | None = None,
        **columns: Any,
    ) -> "pd.DataFrame":
        """Give topics to other documents, which are not added to the project.

        `embeddings` are their vectors, for a project that was fitted on your own.
        `columns` are those of `ingest`.
        """
        overrides = input_overrides(columns, settings)
        assigned = as_frame(self._assigned(data, overrides, Progress(), embeddings))
        return with_input_index(assigned, data, self._predictor.config.input)

    def search(self, query: str, *, top: int = 5) -> "pd.DataFrame":
        """Return the `top` topics, documents and segments that are nearest to a query."""
        return as_frame(self._searched(query, top))

    def score(
        self,
        metrics: str | Sequence[str] = (),
        *,
        label: str | None = None,
        settings: dict[str, Any] | None = None,
        progress: bool = False,
    ) -> "pd.DataFrame":
        """Measure the topics afresh; by default with every quick metric. `label` names a column of known labels."""
        from topicflow.commands.score.project import score_project

        config = self._config(settings or {})
        return as_frame(score_project(self._folder, self._manifest, config, listed(metrics), label, Progress(progress)))

    def explain(
        self,
        text: str | None = None,
        *,
        id: str | None = None,
        method: str = "rollout",
        output: str | os.PathLike | None = None,
    ) -> dict[str, Any]:
        """Find the words that put a text, or the document with this `id`, in its topic. `output` names a heat map."""
        from topicflow.commands.explain.heat_map import write_heat_map
        from topicflow.commands.explain.topic import TopicExplainer

        if (text is None) == (id is None):
            raise ConfigError("Give either a text or the id of a document.")
        explainer = TopicExplainer(self._predictor)
        if text is None:
            text = explainer.text_of(str(id))
        explained = explainer.explain(text, method)
        if output:
            write_heat_map([explained], Path(output).expanduser())
        return explained

    def explain_cleaning(self, text: str | None = None, *, id: str | None = None) -> dict[str, Any]:
        """Find the spans that are hidden of a text, or of the document with this `id`, and what is left of it."""
        from topicflow.commands.explain.cleaning import explain_cleaning, stored_document

        if (text is None) == (id is None):
            raise ConfigError("Give either a text or the id of a document.")
        if text is not None:
            return explain_cleaning(self._folder, self._manifest, text, has_turns=False)
        document = stored_document(self._folder, self._manifest, str(id))
        has_turns = document["unit_starts"] is not None
        return explain_cleaning(self._folder, self._manifest, document["text"], has_turns=has_turns)

    def explain_attention(self, *, output: str | os.PathLike | None = None, progress: bool = False) -> "pd.DataFrame":
        """Measure how much each two topics' keywords attend to each other. `output` names a heat map."""
        return as_frame(self._attention(output, Progress(progress)))

    def review(
        self, count: int = 100, *, topic: int | None = None, among: Sequence[str] | None = None
    ) -> "pd.DataFrame":
        """Return the documents most worth checking, best first: of one `topic`, or `among` some ids, or of all."""
        return as_frame(self._for_review(count, topic, among))

    def _assigned(self, data: Any, overrides: dict[str, Any], progress: Progress, embeddings: Any) -> Rows:
        return self._predictor_for(self._config(overrides)).assign(data, progress, embeddings)

    def _attention(self, output: str | os.PathLike | None, progress: Progress) -> Rows:
        from topicflow.commands.explain.attention import explain_attention

        return explain_attention(self._predictor, Path(output).expanduser() if output else None, progress)

    def _for_review(self, count: int, topic: int | None, among: Sequence[str] | None = None) -> Rows:
        from topicflow.commands.review import documents_to_review

        return documents_to_review(self._predictor, count, topic, among)

    def _searched(self, query: str, top: int) -> Rows:
        from topicflow.commands.search import search

        return search(self._predictor, query, top)

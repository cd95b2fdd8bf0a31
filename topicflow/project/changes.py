"""The methods of a `Project` that write a new version."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from topicflow.config import build_config, input_overrides
from topicflow.outputs.hidden import hidden_counts
from topicflow.outputs.suffixes import PROSE_SUFFIXES, check_suffix
from topicflow.outputs.tables import version_row
from topicflow.pipeline.executors.progress import Progress
from topicflow.project.state import ProjectState
from topicflow.readers.finding import as_paths
from topicflow.readers.python_objects import with_paths_listed
from topicflow.store.manifest import Manifest
from topicflow.written import check_output, working_on


class Changes(ProjectState):
    """Refreshing, editing and rolling back."""

    def refresh(
        self,
        data: Any = None,
        *,
        prune: bool = False,
        force: bool = False,
        refit: bool = False,
        digest: str | os.PathLike | None = None,
        embeddings: Any = None,
        settings: dict[str, Any] | None = None,
        progress: bool = False,
        **columns: Any,
    ) -> dict[str, Any]:
        """Add new rows and update changed ones; with no `data`, from the recorded sources. Returns a summary.

        `digest` names a Markdown file to write, which says what is new and what is growing.
        `embeddings` are the rows' vectors, for a project that was fitted on your own.
        """
        from topicflow.commands.digest import write_digest
        from topicflow.pipeline.refresh import refresh_project

        overrides = input_overrides(columns, settings)
        data = with_paths_listed(data)
        with working_on(self.path):
            if digest:
                check_suffix(Path(digest), "the digest", PROSE_SUFFIXES)
                check_output(Path(digest), [*(as_paths(data) or []), *self._manifest.source_paths])
            written = refresh_project(
                self._folder,
                data,
                overrides,
                Progress(progress),
                prune=prune,
                force=force,
                refit=refit,
                embeddings=embeddings,
            )
            summary = self._advance_to(written)
            self._follow_index(data, build_config(self._manifest.config, overrides).input, is_all=False)
            if digest:
                write_digest(self._tables(), Path(digest), changed=summary["changed"])
        return summary

    def edit(
        self,
        *,
        rename: Mapping[int, str] | None = None,
        merge: Sequence[Sequence[int]] = (),
        retire: Sequence[int] = (),
        split: Mapping[int, int | None] | Sequence[int] = (),
        move: Mapping[str, int] | None = None,
        unmove: str | Sequence[str] = (),
        ignore: Sequence[int] = (),
        unignore: Sequence[int] = (),
        new_topic: str | None = None,
        search: str | None = None,
        documents: str | Sequence[str] = (),
        exact: bool = False,
        learn: bool = False,
        from_file: str | os.PathLike | None = None,
        undo: bool = False,
        forget: str | Sequence[str] = (),
        name_afresh: bool = False,
        dry_run: bool = False,
        progress: bool = False,
    ) -> dict[str, Any]:
        """Correct the topics as one new version, and return a summary. docs/editing.md describes each argument."""
        from topicflow.commands.edit import carry_out, request

        edits = request.Edits(
            rename=rename or {},
            merge=merge,
            retire=retire,
            split=request.as_splits(split),
            move={} if move is None else request.as_moves(move),
            unmove=request.as_document_ids(unmove),
            ignore=request.as_topic_ids(ignore),
            unignore=request.as_topic_ids(unignore),
            new_topics=request.as_new_topics(new_topic, search, request.as_document_ids(documents), exact=exact),
            learn=learn,
        )
        file = None if from_file is None else Path(from_file).expanduser()
        wanted = request.Request(edits, file, undo, request.as_document_ids(forget), name_afresh, dry_run)
        outcome = carry_out(self._folder, wanted, Progress(progress))
        return self._advance_to(outcome.written) | outcome.summary

    def rollback(self, version: int | None = None) -> dict[str, Any]:
        """Make an earlier version current again, as a new one. Returns a summary."""
        from topicflow.commands.rollback import roll_back

        return self._advance_to(roll_back(self._folder, version))

    def _advance_to(self, written: Manifest | None) -> dict[str, Any]:
        """Move to the version that a command wrote, or else to the current one, and return the summary."""
        self._manifest = written or self._folder.current()
        self._loaded = None
        self._model = None
        return self._summary(changed=written is not None)

    def _summary(self, *, changed: bool = True) -> dict[str, Any]:
        """Return what the last command did, in the form that schedulers read."""
        manifest = self._manifest
        summary = {"project": str(self.path), "changed": changed} | version_row(manifest) | {"drift": manifest.drift}
        if not changed:
            return summary | dict.fromkeys(("added", "updated", "removed", "moved"), 0) | {"changes": [], "notices": []}
        changes = [row for row in self._rows("changes").rows if row["version"] == manifest.version]
        summary["hidden"] = hidden_counts(self._folder, manifest)
        return summary | {"changes": changes, "notices": manifest.notices}

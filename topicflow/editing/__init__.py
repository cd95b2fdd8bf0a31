"""Correcting a project: `edit`, `review`, `rollback` and erasing.

An edit is a function from a `Draft` (`draft.py`) to its new topics. `edit.py` lists them in `EDITS`, applies those of
one call in that order, and publishes the result as one version, which `--undo` can take back.
`places.py` says how an edit names a document, a passage or a mention, and `preview.py` what an edit did or would do.

To add a kind of edit:

1. Write `def my_edit(draft: Draft, value) -> TopicSet`. `ignore` in `topics.py` is the simplest example. Log what it
   does with `with_change`, and raise `ConfigError` for a value that cannot be used.
2. Add a line to `EDITS`: its keyword, the function that normalises the caller's argument (`arguments.py`), your
   function, and its `Reach`, which says what is assigned again. Locking, dry runs and undo then work for it.
3. Give `Project.edit` that keyword, `Project` a method, and `edit` in `cli/editing.py` a flag. For `serve` to accept
   it, add a field to `_Edit` in `report/server/app.py`. Word a new kind of change in `report.wording.CHANGES`,
   and in `history.py`.
4. Add a row to the table in docs/editing.md, and a test to tests/editing/test_edit.py.
"""

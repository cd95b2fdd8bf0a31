"""Every correction of a project: `edit`, `review`, `rollback` and erasing. `edit.py` has the table of edits."""

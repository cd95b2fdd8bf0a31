"""The flow from rows to a published version. `run.py` and `refresh.py` list its stages, and are the place to start."""

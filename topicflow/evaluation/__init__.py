"""Judging topics: the metrics, and `score`, `compare`, `tune`, `propose` and `explain`."""

"""Topic evaluation: the metrics, and the commands `score`, `validate`, `compare`, `tune`, `propose` and `explain`.

To add a metric:

1. In a module of `metrics/`, write a function that returns one value for each topic, or None for a topic that it
   cannot score. Higher should be better; if not, list the metric in `tune._LOWER_IS_BETTER`.
2. Add a `Metric` to `metrics.METRICS`. Its `measure` takes an `Evidence` and calls your function. It also says what it
   `needs`, and how the topics' values combine. `score`, `compare`, `tune` and `score.extra` then accept its name.
3. Add a row to `docs/scores.md` and a test to `tests/evaluation/metrics/`. The report takes its title for readers
   from `report.wording.METRICS`.
"""

"""The `outcomes` table: the mean of a number, such as satisfaction, in each topic."""

import numpy as np

from topicflow.describe.trends import wilson
from topicflow.errors import ConfigError
from topicflow.outputs.observations import Observations, shown_number
from topicflow.outputs.tables import Rows
from topicflow.statistics.columns import Column, read_column
from topicflow.statistics.means import Mean, mean_with_interval

_COLUMNS = ["topic", "name", "mean", "low", "high", "count", "cluster"]

# The mean of such answers is the share that are yes.
_ANSWERS = {"true": "1", "false": "0", "yes": "1", "no": "0"}


def outcomes_table(observations: Observations, by: str, cluster: str | None = None) -> Rows:
    """Average a column over each topic's documents. `cluster` is as for `Observations.used_with`."""
    column = outcome_column(observations, by)
    if column.numbers is None:
        raise ConfigError(
            f"{by} must hold numbers, or yes and no, but has {column.stray!r:.80}. "
            f"Mend that value, or compare groups with `export trends --by {by}`."
        )
    is_used, clusters = observations.used_with([column], cluster)
    cluster = clusters.column if clusters else None
    values = column.numbers[is_used]
    positions = observations.positions[is_used]
    is_rate = bool(np.isin(values, [0, 1]).all())

    rows = []
    for position, topic in enumerate(observations.topics):
        is_member = positions == position
        mean = mean_with_interval(values[is_member], clusters.numbers[is_member] if clusters else None)
        if is_rate and is_member.any():
            mean = _as_rate(mean, values[is_member], is_clustered=clusters is not None)
        estimates = {name: shown_number(value) for name, value in vars(mean).items()}
        count = int(is_member.sum())
        rows.append({"topic": topic.id, "name": topic.name, **estimates, "count": count, "cluster": cluster})
    return Rows(_COLUMNS, rows)


def outcome_column(observations: Observations, name: str) -> Column:
    """Read a column in which yes and no count as 1 and 0."""
    labels = observations.column(name).labels
    return read_column(name, [label and _ANSWERS.get(label.casefold(), label) for label in labels])


def _as_rate(mean: Mean, values: np.ndarray, *, is_clustered: bool) -> Mean:
    """Give a mean of 0s and 1s Wilson's interval, which holds near 0 and 1. Clusters can only widen it."""
    low, high = map(float, wilson(values.sum(), len(values)))
    if not is_clustered:
        return Mean(mean.mean, low, high)
    if mean.low is None or mean.high is None:
        return mean
    return Mean(mean.mean, max(0, min(low, mean.low)), min(1, max(high, mean.high)))

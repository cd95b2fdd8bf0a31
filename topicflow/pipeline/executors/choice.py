"""Choosing where the per-row stages run."""

from topicflow.pipeline.components import Components
from topicflow.pipeline.executors.local import LocalExecutor
from topicflow.pipeline.executors.ray import RayExecutor


def choose_executor(components: Components) -> LocalExecutor:
    """Return an executor for the cluster that the settings name, or else for this process."""
    if components.config.cluster.address:
        return RayExecutor(components)
    return LocalExecutor(components)

"""Which variant of its encoder a project gets, when the settings leave that open."""

from topicflow.config import Config
from topicflow.embed.devices import choose_devices
from topicflow.embed.hub import ENGLISH_ENCODER
from topicflow.pipeline.executors.ray_connection import connected
from topicflow.store.manifest import Manifest


def choose_variant(config: Config, encoder_name: str, previous: Manifest | None) -> str:
    """Return the variant that `embed.variant` names. For "auto" it is "int8" on a CPU, and otherwise "full"."""
    settings = config.embed
    if settings.variant != "auto":
        return settings.variant
    # What int8 costs in quality is measured for this encoder alone.
    if encoder_name != ENGLISH_ENCODER or settings.asks_for_torch:
        return "full"
    # Another variant would embed a project's texts again, and move its topics for no reason.
    if previous and previous.encoder_variant in ("full", "int8"):
        return previous.encoder_variant
    return "full" if _would_use_a_gpu(config) else "int8"


def _would_use_a_gpu(config: Config) -> bool:
    """Tell whether the full encoder would run on a GPU, here or on the cluster."""
    if config.embed.asks_for_cpu:
        return False
    if not config.cluster.is_external:
        return choose_devices(config.embed.device) != ["cpu"]
    with connected(str(config.cluster.address)) as ray:
        return bool(ray.cluster_resources().get("GPU"))

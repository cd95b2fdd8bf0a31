"""Connecting to Ray quietly, and leaving the process as it was."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from topicflow.errors import ConfigError, TopicflowError

# Ray reads these as it starts. They turn off its usage reports and a warning about workers with no GPU.
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}

# This keeps a local cluster on the loopback address.
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

# Only the shards' names pass through Ray, so a local cluster's object store can be small.
_LOCAL_OBJECT_STORE_BYTES = 200 * 2**20


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield the `ray` module, connected and silenced. A connection that the caller has made is used, and left open."""
    variables = _QUIET | _LOOPBACK_ONLY if address == "local" else _QUIET
    with _environment(variables), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            import ray.data
        except ImportError:
            raise ConfigError("cluster.address needs Ray. Install topicflow with its extra: `.[ray]`.") from None
        warnings.simplefilter("ignore")  # Again, since the import turns Ray's own on.
        is_our_connection = not ray.is_initialized()
        logger = logging.getLogger("ray.data")
        log_level = logger.level
        logger.setLevel(logging.ERROR)
        try:
            if is_our_connection:
                _start(ray, address)
            yield ray
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise TopicflowError(f"Ray failed: {cause} Repeat the command; finished shards are kept.") from error
        finally:
            logger.setLevel(log_level)
            if is_our_connection:
                ray.shutdown()


def _start(ray: Any, address: str) -> None:
    """Join the cluster at an address, or start one on this machine if the address is "local"."""
    options: dict[str, Any] = {}
    if address == "local":
        options = {"include_dashboard": False, "object_store_memory": _LOCAL_OBJECT_STORE_BYTES}
    try:
        ray.init(address, log_to_driver=False, configure_logging=False, **options)
    except (ConnectionError, ValueError) as error:
        raise ConfigError(
            f"cluster.address: no Ray cluster at {address!r} ({error}). Start one, or use local."
        ) from None


@contextmanager
def _environment(defaults: dict[str, str]) -> Iterator[None]:
    """Set these environment variables for the block, except for those that the user has set."""
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)

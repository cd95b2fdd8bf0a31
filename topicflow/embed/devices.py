"""Finding the CPU cores and GPUs that this process may use."""

import ctypes
import os
import sys
from pathlib import Path

from topicflow.errors import ConfigError


def usable_cores() -> int:
    """Count the CPU cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def choose_devices(wanted: str) -> list[str]:
    """Turn the `embed.device` setting into torch device names. `auto` and `cuda` give every visible GPU."""
    if wanted == "cpu":
        return ["cpu"]
    if wanted == "auto":
        gpus = _visible_gpus() if _has_gpu_driver() else []
        return gpus or ["cpu"]
    matching = [gpu for gpu in _visible_gpus() if gpu == wanted or gpu.startswith(f"{wanted}:")]
    if not matching:
        raise ConfigError(f"embed.device is {wanted!r}, but torch finds no such device. Set it to 'auto' or 'cpu'.")
    return matching


def choose_device(wanted: str) -> str:
    """Return the first device that the `embed.device` setting allows."""
    return choose_devices(wanted)[0]


def _visible_gpus() -> list[str]:
    import torch

    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if torch.backends.mps.is_available():
        gpus.append("mps")
    return gpus


def _has_gpu_driver() -> bool:
    """Tell whether Metal, ROCm or CUDA is installed, without the seconds that importing torch takes."""
    if sys.platform == "darwin" or Path("/dev/kfd").exists():
        return True
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True

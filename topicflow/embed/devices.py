"""Which processors there are to work on."""

import ctypes
import os
import sys
from pathlib import Path

from topicflow.errors import ConfigError


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def choose_devices(wanted: str) -> list[str]:
    """`auto` and `cuda` give every visible GPU."""
    if wanted == "cpu" or (wanted == "auto" and not _has_gpu_driver()):
        return ["cpu"]
    import torch

    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available()
    if chosen := [device for device in present if wanted in ("auto", device, device.partition(":")[0])]:
        return chosen
    if wanted == "auto":
        return ["cpu"]
    raise ConfigError(f"embed.device is {wanted!r}, but torch finds no such device. Set it to 'auto' or 'cpu'.")


def choose_device(wanted: str) -> str:
    return choose_devices(wanted)[0]


def _has_gpu_driver() -> bool:
    """Asking torch costs seconds, so it is asked only where there is Metal, ROCm or CUDA to find."""
    if sys.platform == "darwin" or Path("/dev/kfd").exists():
        return True
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True

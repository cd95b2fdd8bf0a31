"""Devices: the usable CPU cores and GPUs, and running a torch model on one of them."""

import ctypes
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from topicflow.errors import ConfigError
from topicflow.support.notices import notify

T = TypeVar("T")

# What NVIDIA's driver answers if it is only a stub, and if it has no card or `CUDA_VISIBLE_DEVICES` hides them all.
_NO_CARD_STATUSES = (34, 100)

_MPS_THREAD_NAME = "topicflow-mps"


def usable_cores() -> int:
    """Count the CPU cores that this process may use, within its affinity and its container's quota."""
    from joblib import cpu_count

    return cpu_count()


def choose_devices(wanted: str) -> list[str]:
    """Turn the `embed.device` setting into torch device names. `auto` and `cuda` give every GPU that works."""
    if wanted == "cpu" or (wanted == "auto" and not _may_have_gpu()):
        return ["cpu"]
    gpus = [gpu for gpu in _visible_gpus() if wanted in ("auto", gpu) or gpu.startswith(f"{wanted}:")]
    faults = {gpu: on_device(gpu, _start, gpu) for gpu in gpus}
    working = [gpu for gpu in gpus if not faults[gpu]]
    if failed := [gpu for gpu in gpus if faults[gpu]]:
        cause = f"torch cannot use {', '.join(failed)} ({faults[failed[0]]})"
    elif not gpus and wanted in ("auto", "cuda") and _has_nvidia_card():
        cause = "torch cannot use this machine's NVIDIA GPU (install a build of torch for CUDA, from pytorch.org)"
    else:
        cause = ""
    if not working and wanted != "auto":
        cause = cause or "torch finds no such device"
        raise ConfigError(f"embed.device is {wanted!r}, but {cause}. Set it to 'auto' or 'cpu'.")
    if cause:
        notify(f"Using {', '.join(working) or 'the CPU'}, since {cause}.")
    return working or ["cpu"]


def choose_device(wanted: str) -> str:
    """Return the first device that the `embed.device` setting allows."""
    return choose_devices(wanted)[0]


def place(model: Any, wanted: str) -> Any:
    """Move a torch model to the `wanted` device and return it. One that does not fit there stays on the CPU."""
    device = choose_device(wanted)
    try:
        return on_device(device, model.to, device)
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
    notify(f"{device} has too little memory for a model; using the CPU.")
    return on_device(device, model.to, "cpu")


def on_device(device: Any, work: Callable[..., T], *arguments: Any) -> T:
    """Call `work`, which uses a torch device. All work for MPS goes to one thread, since two at once kill the process.

    torch's modes, such as `inference_mode`, belong to a thread, so `work` must enter them itself.
    """
    if not str(device).startswith("mps") or threading.current_thread().name.startswith(_MPS_THREAD_NAME):
        return work(*arguments)
    return _mps_thread(os.getpid()).submit(copy_context().run, work, *arguments).result()


@contextmanager
def seeded(seed: int, device: Any = "cpu") -> Iterator[None]:
    """Seed torch on the CPU and on one device for a block, and then restore them. No other device is touched."""
    import torch

    device = torch.device(device)
    gpus = [device] if device.type in ("cuda", "mps") else []
    with torch.random.fork_rng(gpus, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.get_device_module(gpu).set_rng_state(torch.Generator(gpu).manual_seed(seed).get_state(), gpu)
        yield


def is_out_of_memory(error: RuntimeError) -> bool:
    """Tell whether torch failed for want of a device's memory. Only some such failures have a class of their own."""
    return any(sign in str(error) for sign in ("out of memory", "_ALLOC_FAILED", "Invalid buffer size"))


@cache
def _mps_thread(process_id: int) -> ThreadPoolExecutor:
    """Return the thread for MPS. `process_id` is a key of the cache, since a forked process inherits no threads."""
    return ThreadPoolExecutor(1, _MPS_THREAD_NAME)


def _start(device: str) -> str:
    """Start a device, and return "" or the first sentence of torch's refusal, as of an old driver or an old card."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError) as error:  # A torch built without CUDA raises the second.
        first_line = str(error).strip().partition("\n")[0]
        return first_line.partition(". ")[0].rstrip(".") or type(error).__name__
    return ""


def _visible_gpus() -> list[str]:
    import torch

    with warnings.catch_warnings(action="ignore"):
        gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if torch.backends.mps.is_available():
        gpus.append("mps")
    return gpus


def _may_have_gpu() -> bool:
    """Tell whether there is Metal, ROCm or an NVIDIA card, without the seconds that importing torch takes."""
    return sys.platform == "darwin" or Path("/dev/kfd").exists() or _has_nvidia_card()


def _has_nvidia_card() -> bool:
    """Ask the driver, since a torch that was built without CUDA sees no card."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return driver.cuInit(0) not in _NO_CARD_STATUSES

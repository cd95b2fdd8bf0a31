"""Device selection: the usable CPU cores and GPUs, and a check of a GPU's results against the CPU's."""

import copy
import ctypes
import os
import sys
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.errors import ConfigError
from topicflow.support.notices import notify

# A device's output may be this far from the CPU's, relative to its length. For unit vectors, that is a cosine of
# 0.999: more than rounding to 16 bits explains, and less than an overflow or a faulty kernel causes.
_MAX_RELATIVE_ERROR = 0.045

# Runs a torch model, wherever it lies, on some fixed input, and returns a (rows, columns) array.
Probe = Callable[[Any], np.ndarray]


def usable_cores() -> int:
    """Count the CPU cores that this process may use, within its affinity and its container's quota."""
    from joblib import cpu_count

    return cpu_count()


def choose_devices(wanted: str) -> list[str]:
    """Turn the `embed.device` setting into torch device names. `auto` and `cuda` give every GPU that works."""
    if wanted == "cpu" or (wanted == "auto" and not _has_gpu_driver()):
        return ["cpu"]
    gpus = [gpu for gpu in _visible_gpus() if wanted in ("auto", gpu) or gpu.startswith(f"{wanted}:")]
    faults = {gpu: _device_fault(gpu, os.getpid()) for gpu in gpus}
    working = [gpu for gpu in gpus if not faults[gpu]]
    if not working and wanted != "auto":
        cause = f"it does not work ({faults[gpus[0]]})" if gpus else "torch finds no such device"
        raise ConfigError(f"embed.device is {wanted!r}, but {cause}. Set it to 'auto' or 'cpu'.")
    devices = working or ["cpu"]
    for gpu, fault in faults.items():
        if fault:
            notify(f"{gpu} does not work ({fault}); using {', '.join(devices)}.")
    return devices


def choose_device(wanted: str) -> str:
    """Return the first device that the `embed.device` setting allows."""
    return choose_devices(wanted)[0]


def place(model: Any, wanted: str, probe: Probe, *, half_precision: bool = False) -> Any:
    """Copy a torch model from the CPU to the `wanted` device, and check it there with `probe`.

    If the copy's results differ from the CPU's, `model` itself is returned. It is never changed.
    With `half_precision`, float16 is tried first.
    """
    device = choose_device(wanted)
    if device == "cpu":
        return model
    expected = probe(model)
    for halved in [True, False] if half_precision else [False]:
        try:
            placed = _copy_to(model, device, halved)
            fault = _difference(probe(placed), expected)
        except (RuntimeError, TypeError) as error:  # MPS refuses a type that it lacks with a TypeError.
            fault = _summary(error)
        if not fault:
            return placed
        # The device's memory is needed for the next try.
        placed = None
        if halved:
            notify(f"The model does not work on {device} in half precision ({fault}); trying full precision.")
        else:
            notify(f"The model does not work on {device} ({fault}); using the CPU.")
    return model


def is_out_of_memory(error: RuntimeError) -> bool:
    """Tell whether torch failed for want of a device's memory. Only some such failures have a class of their own."""
    return any(sign in str(error) for sign in ("out of memory", "_ALLOC_FAILED", "Invalid buffer size"))


def _copy_to(model: Any, device: str, halved: bool) -> Any:
    """Copy a model to a device tensor by tensor, so that it never lies twice in the CPU's memory."""
    import torch

    def moved(tensor: Any) -> Any:
        dtype = torch.float16 if halved and tensor.is_floating_point() else tensor.dtype
        return tensor.detach().to(device, dtype)

    copies = {id(buffer): moved(buffer) for buffer in model.buffers()}
    for parameter in model.parameters():
        copies[id(parameter)] = torch.nn.Parameter(moved(parameter), requires_grad=False)
    return copy.deepcopy(model, memo=copies)


@cache
def _device_fault(device: str, process_id: int) -> str:
    """Test a device with one matrix product, and return what went wrong, or "".

    `process_id` is a key of the cache, since a forked process may fail where its parent did not.
    """
    matrix = np.random.default_rng(0).normal(size=(32, 32)).astype(np.float32)
    try:
        return _difference(_square_on(device, matrix), matrix @ matrix)
    except (RuntimeError, AssertionError) as error:  # A torch built without CUDA raises the second.
        return _summary(error)


def _square_on(device: str, matrix: np.ndarray) -> np.ndarray:
    import torch

    with warnings.catch_warnings(action="ignore"):
        tensor = torch.tensor(matrix, device=device)
        return (tensor @ tensor).cpu().numpy()


def _difference(actual: np.ndarray, expected: np.ndarray) -> str:
    """Say how a device's rows differ from the CPU's, or return "" if they agree."""
    if not np.isfinite(actual).all():
        return "its results overflow"
    errors = np.linalg.norm(actual - expected, axis=-1)
    if np.any(errors > _MAX_RELATIVE_ERROR * np.linalg.norm(expected, axis=-1)):
        return "its results differ from the CPU's"
    return ""


def _summary(error: Exception) -> str:
    """Return the first sentence of one of torch's long messages."""
    first_line = str(error).strip().partition("\n")[0]
    return first_line.partition(". ")[0].rstrip(".") or type(error).__name__


def _visible_gpus() -> list[str]:
    import torch

    with warnings.catch_warnings(action="ignore"):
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

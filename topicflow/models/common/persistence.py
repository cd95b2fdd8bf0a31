"""A fitted model as JSON and safetensors. Loading runs no stored code."""

import dataclasses
import json
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from topicflow.errors import ProjectError
from topicflow.files import atomic

MODEL_FORMAT = 1
_DESCRIPTION, _ARRAYS = "model.json", "arrays.safetensors"


def write_model(folder: Path, name: str, params: dict[str, Any], learned: dict[str, Any]) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ProjectError(f"{folder} already exists. Save the model to a new or empty folder.")
    flat: dict[str, Any] = {}
    for attribute, value in learned.items():
        if dataclasses.is_dataclass(value):
            flat |= {f"{attribute}.{field.name}": getattr(value, field.name) for field in dataclasses.fields(value)}
        else:
            flat[attribute] = value
    arrays = {key: np.ascontiguousarray(value) for key, value in flat.items() if isinstance(value, np.ndarray)}
    values = {key: value for key, value in flat.items() if key not in arrays}
    description = {"format": MODEL_FORMAT, "name": name, "params": params, "learned": values}
    with atomic(folder) as scratch:
        scratch.mkdir()
        (scratch / _DESCRIPTION).write_text(json.dumps(description, default=_plain), encoding="utf-8")
        (scratch / _ARRAYS).write_bytes(save(arrays))


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    return value.item() if isinstance(value, np.generic) else sorted(value)


def read_model(folder: Path) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """The model's name, its parameters and its learned values, still flat."""
    try:
        description = json.loads((folder / _DESCRIPTION).read_bytes())
        arrays = load_file(folder / _ARRAYS)
    except (OSError, ValueError, SafetensorError):
        raise ProjectError(f"{folder} is not a saved model, or is damaged. Restore it from a copy.") from None
    if description["format"] > MODEL_FORMAT:
        raise ProjectError(f"{folder} was saved in a newer format ({description['format']}). Upgrade topicflow.")
    return description["name"], description["params"], description["learned"] | arrays


def restore(model: object, flat: dict[str, Any]) -> None:
    """Set the learned attributes. The class's annotations, not the file, say which of them are records."""
    hints = get_type_hints(type(model))
    records: dict[str, dict[str, Any]] = {}
    for key, value in flat.items():
        attribute, _, field = key.partition(".")
        if field:
            records.setdefault(attribute, {})[field] = value
        else:
            setattr(model, attribute, value)
    for attribute, fields in records.items():
        setattr(model, attribute, hints[attribute](**fields))

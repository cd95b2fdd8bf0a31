"""The types of the models' constructor arguments, and the check of values against them."""

from typing import Annotated, Any, get_type_hints

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from sklearn.utils import check_random_state

from topicflow.errors import ConfigError

Count = Annotated[int, Field(ge=1)]
AtLeastTwo = Annotated[int, Field(ge=2)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


def as_seed(random_state: int | np.random.RandomState | None) -> int:
    """Return an integer as it is, or draw a seed: from a `RandomState`, or for None from NumPy's global one."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def check_against_annotations(model_type: type, params: dict[str, Any], model_name: str) -> None:
    """Raise a `ConfigError` for the first of `params` that does not fit its annotation in `model_type`."""
    annotations = get_type_hints(model_type, include_extras=True)
    for name, value in params.items():
        plain = value.item() if isinstance(value, np.generic) else value
        # The model uses the value as given, so "3" or 3.0 must not pass for 3.
        strict = isinstance(plain, str | float)
        try:
            TypeAdapter(annotations[name]).validate_python(plain, strict=strict)
        except ValidationError as error:
            problem = error.errors()[0]
            place = name
            if name == "guides":
                place += "".join(f".{part}" for part in problem["loc"])
            raise ConfigError(f"{place} is {problem['input']!r:.60} in model {model_name}: {problem['msg']}.") from None

"""The estimators' parameters, as scikit-learn's users write them."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from subspacer.errors import redact

SEEDS = 2**31


class PrivateUrl(str):
    """A URL that keeps its password in memory, and leaves it out when it is shown or pickled."""

    def __repr__(self) -> str:
        return repr(redact(self))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return str, (redact(self),)

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # `clone` copies parameters this way, and a clone must be able to connect.


def guarded(value: Any) -> Any:
    """The value itself, unless it is a URL with a password."""
    return PrivateUrl(value) if type(value) is str and redact(value) != value else value


def plain_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """With Python's numbers for numpy's, and a seed drawn from a random number generator."""
    plain = _plain(dict(parameters))
    source = plain.get("random_state")
    if plain.get("name"):  # Fitting again must draw the same seed, or it could not resume.
        source = copy.deepcopy(source)
    if isinstance(source, np.random.RandomState):
        plain["random_state"] = int(source.randint(SEEDS, dtype=np.int64))
    elif isinstance(source, np.random.Generator):
        plain["random_state"] = int(source.integers(SEEDS))
    return plain


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if type(value) is dict:
        return {key: _plain(item) for key, item in value.items()}
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else value

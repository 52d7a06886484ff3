"""Loading a user's own selectors, models and scorer, which other versions may have pickled."""

import inspect
import pickle
import platform
from collections.abc import Mapping
from pathlib import Path
from types import CodeType
from typing import Any

from sklearn.base import BaseEstimator


def load(path: Path, python: str | None) -> Any:
    """`python` is the version that wrote the file, if that is known."""
    same = not python or tuple(python.split(".")[:2]) == platform.python_version_tuple()[:2]
    with path.open("rb") as file:
        loaded = (pickle.Unpickler if same else _WithoutBytecode)(file).load()
    _add_new_parameters(loaded, set())
    return loaded


class _WithoutBytecode(pickle.Unpickler):
    """Code from a script or notebook is stored as bytecode, which may crash another Python.

    Such a function raises an error instead. An export that does not call it still works.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if module.startswith("cloudpickle") and name == "_builtin_type":
            return lambda kind: _refusing_code if kind == "CodeType" else found(kind)
        return found


def _refusing_code(*parts: Any) -> CodeType:
    """Takes the arguments of `CodeType`, of which the last but one names the closure's cells."""
    return _refuse.__code__.replace(co_freevars=parts[-2])


def _refuse(*_: Any, **__: Any) -> None:
    raise RuntimeError(
        "Your own code in this study was stored by another version of Python, and cannot run in "
        "this one. Run your script again under a new `name`."
    )


def _add_new_parameters(part: Any, seen: set[int]) -> None:
    """An estimator from an older library lacks the parameters that were added since."""
    if id(part) in seen:
        return
    seen.add(id(part))
    if isinstance(part, BaseEstimator):
        for name, parameter in inspect.signature(type(part)).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(part, name):
                setattr(part, name, parameter.default)
        part = vars(part)
    if isinstance(part, Mapping):
        part = list(part.values())
    for inner in part if isinstance(part, list | tuple) else ():
        _add_new_parameters(inner, seen)

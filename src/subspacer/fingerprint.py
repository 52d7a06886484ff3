"""Naming a user's own function or estimator by all that decides what it does.

Pickles and `joblib.hash` refer to code by its name, so they stay the same when it is edited.
"""

import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib

from subspacer.files import digest

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_CODE_HOLDERS = (FunctionType, staticmethod, classmethod, property)
_PLAIN = (str, bytes, int, float, complex, type(None))


def name_for(given: Any) -> str:
    """A name that changes with the object's parameters, its code, and the constants it uses."""
    label = getattr(given, "__name__", type(given).__name__)
    return f"{label if label.isidentifier() else 'function'}_{digest(*_parts(given, {}))[:8]}"


def _is_library(module: str) -> bool:
    path = getattr(sys.modules.get(module), "__file__", None) or ""
    top = module.partition(".")[0]
    return top == "subspacer" or top in sys.builtin_module_names or path.startswith(_INSTALLED)


def _parts(value: Any, seen: dict[int, Any], names: frozenset[str] = frozenset()) -> Iterator[Any]:
    """`names` are the attributes that the code which refers to `value` may look up."""
    if isinstance(value, _PLAIN):
        yield value
    elif isinstance(value, set | frozenset):
        yield sorted(digest(*_parts(item, {})) for item in value)
    elif id(value) not in seen:
        # Only what can lead back to itself: how tuples are shared differs between processes.
        seen |= {} if isinstance(value, tuple) else {id(value): value}
        for part in _inside(value, names):
            yield from _parts(part, seen, _names_in(value.__code__) if _is_own(value) else names)


def _is_own(value: Any) -> bool:
    return isinstance(value, FunctionType) and not _is_library(
        value.__globals__.get("__name__", "")
    )


def _names_in(code: CodeType) -> frozenset[str]:
    inner = (_names_in(const) for const in code.co_consts if isinstance(const, CodeType))
    return frozenset(code.co_names).union(*inner)


def _inside(value: Any, names: frozenset[str]) -> list[Any]:
    if isinstance(value, list | tuple):
        return [len(value), *value]
    if isinstance(value, Mapping):
        return sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        cells = [
            cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)
        ]
        if not _is_own(value):  # A library's decorator may hold the user's function.
            return [value.__module__, value.__qualname__, *filter(_is_own, cells)]
        used = _only(value.__globals__, _names_in(value.__code__))
        return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, used]
    if isinstance(value, ModuleType):
        return [value.__name__, {} if _is_library(value.__name__) else _only(vars(value), names)]
    if isinstance(value, type):
        if _is_library(value.__module__):
            return [value.__module__, value.__qualname__]
        # Python and scikit-learn add attributes of their own to a class, at moments of their own.
        written = {
            name: part
            for name, part in vars(value).items()
            if isinstance(part, _CODE_HOLDERS)
            or not name.startswith(("__", "_abc", "_sklearn", "set_"))
        }
        return [value.__name__, value.__bases__, written]
    if isinstance(value, MethodType):
        return [value.__self__, value.__func__]
    if isinstance(value, staticmethod | classmethod | property):
        return [value.fget if isinstance(value, property) else value.__func__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if hasattr(value, "get_params"):
        return [type(value), value.get_params(deep=False)]
    if (callable(value) or not _is_library(type(value).__module__)) and hasattr(value, "__dict__"):
        return [type(value), getattr(value, "__name__", ""), vars(value)]
    try:
        return [joblib.hash(value)]
    except Exception:  # A lock or an open file says nothing of what is computed.
        return [type(value)]


def _only(space: Mapping[str, Any], names: frozenset[str]) -> dict[str, Any]:
    return {name: space[name] for name in names if name in space}

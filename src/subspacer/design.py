"""Frozen descriptions of methods, members and designs, and the notation that names them."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, Literal

from subspacer.errors import UserError

K = int | Literal["auto", "all"]
Spacing = Literal["fixed", "contiguous", "odd", "stride", "geometric"]


@dataclass(frozen=True, eq=False)
class Spec:
    """A selector, model or voting by name, with its options. `str` gives its notation."""

    name: str
    options: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, name: str, /, **options: Any) -> Spec:
        return cls(name, tuple(sorted((key, _frozen(value)) for key, value in options.items())))

    def get(self, option: str, default: Any = None) -> Any:
        return dict(self.options).get(option, default)

    def with_defaults(self, **options: Any) -> Spec:
        return Spec.of(self.name, **(options | dict(self.options)))

    def without(self, *names: str) -> Spec:
        return Spec(self.name, tuple(pair for pair in self.options if pair[0] not in names))

    # By notation: Python holds 1 equal to 1.0, but one column is not all of them.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self._notation == other._notation

    def __hash__(self) -> int:
        return hash(self._notation)

    def __repr__(self) -> str:
        return self._notation

    @cached_property
    def _notation(self) -> str:
        if self.name == "chain" and len(self.options) == 1 and len(self.get("of", ())) > 1:
            return " > ".join(map(_written, self.get("of")))
        inside = ", ".join(f"{key}={_written(value)}" for key, value in self.options)
        return f"{self.name}({inside})" if inside else self.name


def _frozen(value: Any) -> Any:
    if isinstance(value, Spec) and not value.options:
        return value.name
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    if hasattr(value, "item"):
        return _frozen(value.item())
    # 10 and 10.0 must share a cache key.
    return int(value) if isinstance(value, float) and value.is_integer() and value != 1 else value


def _written(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_written, value))}]"
    return value if isinstance(value, str) and value.isidentifier() else repr(value)


def parse_spec(given: str | Spec | Mapping[str, Any]) -> Spec:
    """Read `rfe(step=2)`, `anova(k=100) > sequential`, `consensus(anova, rfe)` or a table."""
    if isinstance(given, Spec):
        return given
    if isinstance(given, Mapping):
        options = {key: value for key, value in given.items() if key != "name"}
        if "name" not in given:
            raise UserError(f"The method {dict(given)} needs a `name`.")
        return Spec.of(given["name"], **options)
    parsed = _parsed(given) if isinstance(given, str) else None
    if isinstance(parsed, str):
        return Spec(parsed)
    if isinstance(parsed, Spec):
        return parsed
    raise UserError(f"Cannot read the method {given!r}. Write it like `rfe` or `rfe(step=2)`.")


@lru_cache(maxsize=4096)  # A search reads the same few names for every design that it weighs.
def _parsed(text: str) -> Any:
    try:
        return _evaluate(ast.parse(text.strip(), mode="eval").body)
    except SyntaxError, ValueError:
        return None


def _evaluate(node: ast.expr) -> Any:
    match node:
        case ast.Name(id=name):
            return {"true": True, "false": False}.get(name, name)
        case ast.Call(func=ast.Name(id=name), args=parts, keywords=keywords):
            options = {str(keyword.arg): _evaluate(keyword.value) for keyword in keywords}
            return Spec.of(name, **options, **({"of": [*map(_evaluate, parts)]} if parts else {}))
        case ast.Compare(left=first, ops=signs, comparators=rest) if all(
            isinstance(sign, ast.Gt) for sign in signs
        ):
            return Spec.of("chain", of=[_evaluate(step) for step in [first, *rest]])
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return tuple(map(_evaluate, items))
    return ast.literal_eval(node)


NO_TRANSFORM = Spec("none")


@dataclass(frozen=True)
class View:
    """The form in which a method sees the columns: transformed, and then encoded at a scale.

    Where a transform's result depends on which columns it gets, `among` tells its views apart.
    """

    scale: str
    transform: Spec = NO_TRANSFORM
    among: tuple[int, ...] = ()


STANDARD = View("standard")
SPARSE = "sparse"  # The scale of a view that stays a sparse array, and is not encoded.


@dataclass(frozen=True, repr=False)
class Member:
    """One model, trained on the top `k` columns of one selector, after one transform."""

    selector: Spec
    k: K
    model: Spec
    transform: Spec = NO_TRANSFORM

    @cached_property
    def words(self) -> tuple[Any, ...]:
        """Its selector, k and model in notation, and its transform if it has one."""
        words = str(self.selector), self.k, str(self.model)
        return words if self.transform == NO_TRANSFORM else (*words, str(self.transform))

    def __hash__(self) -> int:
        return hash(self.words)

    def __repr__(self) -> str:
        after = f", transform={self.transform}" * (self.transform != NO_TRANSFORM)
        return f"Member(selector={self.selector}, k={self.k!r}, model={self.model}{after})"

    @classmethod
    def from_words(cls, selector: str, k: K, model: str, transform: str = "none") -> Member:
        return cls(parse_spec(selector), k, parse_spec(model), parse_spec(transform))

    # A job is known by one spec, so there the transform travels as one more option.

    @cached_property
    def ranking(self) -> Spec:
        return with_transform(self.selector, self.transform)

    @cached_property
    def fitting(self) -> Spec:
        return with_transform(self.model, self.transform)


def with_transform(method: Spec, transform: Spec) -> Spec:
    return method if transform == NO_TRANSFORM else method.with_defaults(transform=transform)


def transform_of(method: Spec) -> Spec:
    return parse_spec(method.get("transform", NO_TRANSFORM))


@dataclass(frozen=True)
class Design:
    """A set of members and the voting that combines them."""

    members: tuple[Member, ...]
    voting: Spec

    @classmethod
    def grid(
        cls,
        selectors: Iterable[Spec],
        ks: Iterable[K],
        models: Iterable[Spec],
        voting: Spec,
        transforms: Iterable[Spec] = (NO_TRANSFORM,),
    ) -> Design:
        members = (Member(*parts) for parts in product(selectors, ks, models, transforms))
        return cls(tuple(dict.fromkeys(members)), voting)

    @property
    def selectors(self) -> list[Spec]:
        return list(dict.fromkeys(member.selector for member in self.members))

    @property
    def transforms(self) -> list[Spec]:
        return list(dict.fromkeys(member.transform for member in self.members))

    @property
    def models(self) -> list[Spec]:
        return list(dict.fromkeys(member.model for member in self.members))


def k_values(low: int, high: int, spacing: str, stride: int = 2) -> list[int]:
    """The subset sizes that a spacing picks from `low` to `high`."""
    match spacing:
        case "contiguous":
            return list(range(low, high + 1))
        case "odd":
            return list(range(low | 1, high + 1, 2)) or [high]
        case "stride":
            return list(range(low, high + 1, stride))
        case "geometric":
            doublings = (2**step for step in range(high.bit_length()))
            return sorted({k for k in (low, *doublings, high) if k >= low})
    return [high]

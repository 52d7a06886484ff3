"""Tables from a name to a method, shared by selectors, models, votings and transforms."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import ConfigDict, Field, InstanceOf, TypeAdapter, ValidationError

from subspacer.design import Spec
from subspacer.errors import UserError, suggest
from subspacer.files import digest
from subspacer.fingerprint import name_for
from subspacer.targets import Target

# Types for options that several methods have.
Share = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=1, le=100_000)]
TwoOrMore = Annotated[Count, Field(ge=2)]
Features = Share | Count | Literal["sqrt", "log2"]  # A share of the columns, or a number of them.
Folds = Annotated[int, Field(ge=2, le=1000)]
Scale = Literal["none", "auto", "standard", "robust", "mixed", "shared", "native"]
Inner = str | InstanceOf[Spec]


@dataclass(frozen=True)
class Size:
    """The shape of one fit. `outputs` is 1 for regression and two classes, else the classes."""

    rows: int
    columns: int
    outputs: int = 1

    @property
    def cells(self) -> int:
        return self.rows * self.columns


@dataclass(frozen=True, kw_only=True)
class Method:
    """What every selector, model and voting declares.

    Attributes
    ----------
    function
        Does the work. Its keyword parameters are the method's options, and their annotations
        say which values are allowed.
    only
        The kinds of target that it serves, if not all, with spaces between: "classification".
    package
        The optional package that it needs.
    ladders
        The values that the search tries, by option.
    raw_target
        Whether a numeric target must reach it in its own units, however extreme they are.
    takes_sparse
        Whether `sample.X` may be a sparse array. Otherwise it is made dense first.
    seconds
        A rough time for one fit, from its size and options. Timed runs correct it as they go.
    """

    function: Callable[..., Any]
    only: str = ""
    package: str = ""
    raw_target: bool = False
    takes_sparse: bool = False
    ladders: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    seconds: Callable[[Size, Spec], float] = lambda size, spec: 1e-3 + 2e-8 * size.cells

    @cached_property
    def defaults(self) -> dict[str, Any]:
        parameters = list(inspect.signature(self.function).parameters.values())[1:]
        return {p.name: p.default for p in parameters if p.kind != p.VAR_KEYWORD}

    @cached_property
    def option_types(self) -> dict[str, Any]:
        hints = get_type_hints(self.function, include_extras=True)
        return {option: hints.get(option, Any) for option in self.defaults}

    def objection(self, target: Target) -> str:
        """Why this method cannot serve the task, or nothing."""
        if self.only and target.kind not in self.only.split():
            return f"serves {' and '.join(self.only.split())} only, and this task is {target.kind}"
        if self.package and find_spec(self.package) is None:
            return (
                f"needs {self.package}, from Subspacer's `boost` extra: pip install -e '.[boost]'"
            )
        return ""


class Catalogue[M: Method]:
    """The methods of one kind, by name.

    Parameters
    ----------
    noun : str
        What messages call one of them.
    entry : type
        The record that says what each declares.
    package : str
        Every module in it is imported on first use, so a new method is listed nowhere.
    shared : mapping
        The type of each option that all its methods take.

    Examples
    --------
    >>> from subspacer.selectors import SELECTORS
    >>> SELECTORS["mrmr"].defaults
    {'depth': 100}
    """

    def __init__(self, noun: str, entry: type[M], package: str, shared: Mapping[str, Any]):
        self.noun, self.shared = noun, shared
        self._entry, self._package = entry, package
        self._declared: dict[str, M] = {}

    def add[F: Callable[..., Any]](self, **traits: Any) -> Callable[[F], F]:
        """Enter the decorated function under its own name.

        Parameters
        ----------
        **traits
            Attributes of `Method`, or of this catalogue's own record, such as `Selector`.
        """

        def enter(function: F) -> F:
            self._declared[function.__name__] = self._entry(function=function, **traits)
            return function

        return enter

    @cached_property
    def _methods(self) -> dict[str, M]:
        for module in pkgutil.iter_modules(import_module(self._package).__path__):
            import_module(f"{self._package}.{module.name}")
        return self._declared

    @property
    def fingerprint(self) -> str:
        """Changes when a method's code does, so that a user's edit is not met by cached fits."""
        functions = [self._methods[name].function for name in self]
        home = Path(import_module(self._package).__path__[0])
        outside = [f for f in functions if not f.__module__.startswith(self._package)]
        return digest(*map(Path.read_bytes, sorted(home.glob("*.py"))), *map(name_for, outside))

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._methods))

    def __contains__(self, name: str) -> bool:
        return name in self._methods

    def __getitem__(self, name: str) -> M:
        if name not in self:
            raise UserError(f"Unknown {self.noun} {name!r}. {suggest(name, self)}")
        return self._methods[name]

    def check(self, spec: Spec, target: Target) -> None:
        method = self[spec.name]
        if objection := method.objection(target):
            raise UserError(f"The {self.noun} {spec.name!r} {objection}.")
        self.check_options(spec, method)

    def check_options(self, spec: Spec, method: Method) -> None:
        known = {**self.shared, **method.option_types}
        for option, value in spec.options:
            if option not in known:
                hint = suggest(option, known) if known else "It takes none."
                raise UserError(f"The {self.noun} {spec.name!r} has no option {option!r}. {hint}")
            try:
                _validator(known[option]).validate_python(value, strict=True)
            except ValidationError as invalid:
                wanted = dict.fromkeys(e["msg"].removeprefix("Input ") for e in invalid.errors())
                raise UserError(
                    f"Bad value {value!r} for `{option}` of the {self.noun} {spec.name!r}: "
                    f"it {', or it '.join(wanted)}."
                ) from None


@cache
def _validator(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def log_ladder(low: int, high: int, per_decade: int = 2) -> tuple[float, ...]:
    """A grid for a hyperparameter. Fixed grids let trials reuse each other's fits.

    Parameters
    ----------
    low, high : int
        It runs from 10**low to 10**high.
    per_decade : int
        Steps for each factor of ten.

    Examples
    --------
    >>> log_ladder(-1, 1)
    (0.1, 0.32, 1.0, 3.2, 10.0)
    """
    steps = range(low * per_decade, high * per_decade + 1)
    return tuple(float(f"{10 ** (step / per_decade):.2g}") for step in steps)

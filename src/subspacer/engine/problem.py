"""All that a worker needs: the table, the seed, and the methods that names stand for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from typing import Any

import numpy as np

from subspacer.catalogue import Method, Size
from subspacer.data.table import Table
from subspacer.design import SPARSE, Design, Member, Spec, View, parse_spec, transform_of
from subspacer.errors import UserError
from subspacer.files import digest
from subspacer.fingerprint import name_for
from subspacer.models import MODELS, Model, own_model, row_space
from subspacer.selectors import SELECTORS, Selector
from subspacer.selectors.own import own_selector
from subspacer.targets.outputs import MemberTraits
from subspacer.transforms import TRANSFORMS
from subspacer.transforms.look import Look, look_at
from subspacer.voting import VOTINGS

CACHE_FORMAT = 3
DENSE_CELLS, FEWEST_DENSE_COLUMNS = 6_000_000, 128  # For a dense part of a sparse table.
COLUMNWISE_KERNELS = ("laplacian", "chi2", "additive_chi2")
_LIBRARIES = (
    "subspacer scikit-learn numpy scipy pandas lightgbm xgboost xgboost-cpu catboost boruta"
)


@cache
def library_versions() -> dict[str, str]:
    found = (next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES.split())
    return {name: d.version for name, d in zip(_LIBRARIES.split(), found, strict=True) if d}


def _union(subsets: Sequence[np.ndarray]) -> np.ndarray:
    """On 100,000 columns, counting is far quicker than `np.unique`."""
    return np.flatnonzero(np.bincount(np.concatenate(subsets)))


def as_spec(given: Any, own: dict[str, Any], naming: Callable[[Any], str]) -> Spec:
    """The spec for a name, a table or a user's object. Objects are entered in `own`."""

    def entered(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [entered(part) for part in value]
        if hasattr(value, "fit") or callable(value):
            own[name := naming(value)] = value
            return name
        return as_spec(value, own, naming) if isinstance(value, Mapping) else value

    if isinstance(given, Mapping):
        return parse_spec({key: entered(value) for key, value in given.items()})
    return parse_spec(entered(given))


@dataclass(frozen=True, eq=False)
class Problem:
    """`own` holds the user's own selectors and models, under the names that `naming` gave them."""

    table: Table
    seed: int = 0
    calibrate: bool = False
    max_features: int | None = None
    own: Mapping[str, Any] = field(default_factory=dict)
    naming: Callable[[Any], str] = name_for

    @cached_property
    def key(self) -> str:
        table = self.table
        own = sorted(map(name_for, self.own.values()))
        code = (
            library_versions(),
            SELECTORS.fingerprint,
            MODELS.fingerprint,
            TRANSFORMS.fingerprint,
            own,
        )
        return digest(CACHE_FORMAT, table.digest, table.keep, table.file_order, self.seed, code)

    @property
    def width(self) -> int:
        return len(self.table.columns)

    @property
    def capped(self) -> bool:
        return (self.max_features or self.width) < self.width

    @cached_property
    def look(self) -> Look:
        table, order = self.table, np.array(self.table.file_order, dtype=int)
        levels = [len(column.levels) for column in table.columns if column.kind == "categorical"]
        return look_at(table.values, order[table.kinds[order] == "numeric"], levels)

    def size(self, rows: int, columns: int) -> Size:
        """`columns` source columns, counted as the encoded columns that they become on average."""
        return Size(rows, round(columns * self._expansion), self.table.target.fits_per_model)

    @cached_property
    def _expansion(self) -> float:
        return sum(min(len(c.levels), 32) or 1 for c in self.table.columns) / self.width

    def selector(self, spec: Spec) -> Selector:
        return own_selector(self.own[spec.name]) if spec.name in self.own else SELECTORS[spec.name]

    def model(self, spec: Spec) -> Model:
        return own_model(self.own[spec.name]) if spec.name in self.own else MODELS[spec.name]

    def sized(self, selector: Spec) -> Spec:
        """The selector, told to find its natural size where that costs it extra."""
        option = selector.get("k") is None and self.selector(selector).sizing
        return selector.with_defaults(**{option: True}) if option else selector

    def scale(self, model: Spec) -> str:
        scale = self._dense_scale(model)
        centred = scale == "robust" or model.get("whiten")
        return SPARSE if self.stays_sparse(self.model(model), model) and not centred else scale

    def _dense_scale(self, model: Spec) -> str:
        if model.get("scale") or model.get("whiten"):
            return model.get("scale", "standard")
        inner = model.get("estimator")
        return self._dense_scale(parse_spec(inner)) if inner else self.model(model).scale

    def stays_sparse(self, method: Method, spec: Spec) -> bool:
        transform = TRANSFORMS[transform_of(spec).name]
        return self.table.is_sparse and method.takes_sparse and transform.takes_sparse

    def _most_dense_columns(self, rows: int) -> int:
        return max(FEWEST_DENSE_COLUMNS, DENSE_CELLS // rows) if self.table.is_sparse else 10**9

    def most_columns(self, model: Spec) -> int:
        """The largest k that the search gives this model by itself."""
        most, rows = self.model(model).most_columns, len(self.table.y)
        return most if self.scale(model) == SPARSE else min(most, self._most_dense_columns(rows))

    def most_ranked(self, selector: Spec, rows: int) -> int:
        """The number of columns that `anova` narrows the field to for this selector."""
        method = self.selector(selector)
        if method.takes_sparse:
            return method.most_columns
        return min(method.most_columns, self._most_dense_columns(min(rows, method.most_rows)))

    def view(self, model: Spec) -> View:
        return View(self.scale(model), transform_of(model))

    def transformed(self, transform: Spec, columns: np.ndarray) -> np.ndarray:
        """The columns that the transform gets when these are wanted, in the order it gets them."""
        table = self.table
        if not TRANSFORMS[transform.name].whole_rows:
            return columns[table.kinds[columns] == "numeric"]
        return self._row if np.isin(columns, self._row).any() else self._row[:0]

    @cached_property
    def _row(self) -> np.ndarray:
        order = np.array(self.table.file_order)
        return order[(self.table.kinds[order] == "numeric") & ~np.isin(order, self.table.keep)]

    def inputs(self, transform: Spec, columns: np.ndarray) -> np.ndarray:
        """The columns that must be measured to have these ascending ones after the transform."""
        if not TRANSFORMS[transform.name].whole_rows:
            return columns
        return _union([columns, self.transformed(transform, columns)])

    def columns_read(self, members: Sequence[Member], columns: Sequence[np.ndarray]) -> np.ndarray:
        """Every column that a model reads, given each member's subset."""
        pairs = zip(members, columns, strict=True)
        return _union([self.inputs(member.transform, subset) for member, subset in pairs])

    def traits(self, members: Sequence[Member]) -> MemberTraits:
        margins = np.array([self._gives_margins(m.model) for m in members], dtype=bool)
        return MemberTraits(margins, any(self._is_balanced(m.model) for m in members))

    def uses_row_space(self, model: Spec, rows: int, columns: int) -> bool:
        """Whether the model is fitted on fewer, equivalent columns: see `models/row_space.py`."""
        return (
            row_space.pays_off(rows, columns)
            and self.model(model).euclidean
            and model.get("kernel") not in COLUMNWISE_KERNELS
            # Squaring would drown the small columns of an unscaled table in rounding error.
            and self.scale(model) in ("standard", "robust")
            and not model.get("whiten")
            and not (self.table.keep and self.table.target.spares_kept)
            and not TRANSFORMS[transform_of(model).name].joint
            and model.get("alpha") != 0  # With no penalty, even rounding error is fitted.
        )

    def _gives_margins(self, model: Spec) -> bool:
        return self._is_balanced(model) or any(
            self.model(part).margins or part.get("loss") == "squared"
            for part in self.models_within(model)
        )

    def _is_balanced(self, model: Spec) -> bool:
        """Whether it learns from reweighted classes, so that its probabilities are for those."""
        return any(
            part.get("balanced") or getattr(self.own.get(part.name), "class_weight", None)
            for part in self.models_within(model)
        )

    def models_within(self, model: Spec) -> Iterator[Spec]:
        yield model
        if inner := model.get("estimator"):
            yield from self.models_within(parse_spec(inner))

    def check_model(self, spec: Spec) -> None:
        target = self.table.target
        for model in self.models_within(spec):
            if model.name not in self.own:
                MODELS.check(model, target)
            elif objection := self.model(model).objection(target):
                raise UserError(f"The model {self.own[model.name]!r} {objection}.")
            else:
                MODELS.check_options(model, self.model(model))

    def check_selector(self, spec: Spec) -> None:
        if spec.name in self.own:
            SELECTORS.check_options(spec, self.selector(spec))
        else:
            SELECTORS.check(spec, self.table.target)
        for part in spec.get("of", ()):
            self.check_selector(parse_spec(part))
        if inner := spec.get("estimator"):
            self.check_model(parse_spec(inner))

    def check(self, design: Design) -> None:
        """Refuse a design that names a method which is unknown or does not suit the task."""
        if not design.members:
            raise UserError("A design needs at least one selector, k and model.")
        for selector in design.selectors:
            self.check_selector(selector)
        for model in design.models:
            self.check_model(model)
        for transform in design.transforms:
            TRANSFORMS.check(transform, self.table.target)
            if self.capped and TRANSFORMS[transform.name].whole_rows:
                raise UserError(
                    f"The transform {transform} reads every numeric column, so it cannot be "
                    "used with `max_features`."
                )
        VOTINGS.check(design.voting, self.table.target)
        for member in design.members:
            if member.k == "auto" and not self.selector(member.selector).sized:
                raise UserError(f"The selector {member.selector} has no natural size. Give it a k.")
            if member.k not in ("auto", "all") and not (isinstance(member.k, int) and member.k > 0):
                raise UserError(f"k must be a positive integer, 'auto' or 'all', not {member.k!r}.")

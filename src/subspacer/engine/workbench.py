"""The work that a worker does: ranking columns and fitting members on a fold's training rows."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from subspacer.data.encoding import Encoding, fit_encoding
from subspacer.data.folds import Fold, make_folds
from subspacer.design import Spec, parse_spec
from subspacer.engine import gram
from subspacer.engine.problem import Problem
from subspacer.files import digest
from subspacer.models import fitting
from subspacer.models.inner import inner_model
from subspacer.sample import Sample, Split
from subspacer.sampling import sample_rows
from subspacer.selectors import SELECTORS
from subspacer.selectors.composite import Field, Ranking
from subspacer.units import shift_and_scale

T = TypeVar("T")
SHARED_CELLS = 3_000_000  # Up to here a fold is encoded once, and members take slices of it.
ENCODED_BYTES, SHARED_BYTES = 400_000_000, 150_000_000


@dataclass(frozen=True)
class Encoded:
    """`sources` gives the table column behind each encoded one."""

    train: np.ndarray
    test: np.ndarray
    sources: np.ndarray
    categorical: np.ndarray

    def only(self, columns: np.ndarray, width: int) -> "Encoded":
        wanted = np.zeros(width, dtype=bool)
        wanted[columns] = True
        picks = wanted[self.sources]
        if picks.all():
            return self
        parts = self.train[:, picks], self.test[:, picks]
        return Encoded(*parts, self.sources[picks], self.categorical[picks])


class Workbench:
    """A problem, and the encoded folds that were used last."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.table = problem, problem.table
        self._encoded: LRUCache[tuple[str, str], Encoded] = LRUCache(
            ENCODED_BYTES, lambda encoded: encoded.train.nbytes + encoded.test.nbytes + 1
        )
        self._shared: LRUCache[object, np.ndarray] = LRUCache(
            SHARED_BYTES, lambda array: array.nbytes
        )
        self._lock = threading.Lock()  # A Dask worker may have several threads.
        self._remembered: dict[object, Any] = {}

    def remembered(self, key: object, make: Callable[[], T]) -> T:
        """Keep the last thing made, for a run of jobs that all need it."""
        with self._lock:
            if key not in self._remembered:
                self._remembered = {key: make()}
            return self._remembered[key]

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        values = self.table.values.T
        if 4 * len(rows) < values.shape[1]:
            return values[np.ix_(columns, rows)].T
        return (values if len(columns) == len(values) else values[columns]).take(rows, axis=1).T

    def encoding(self, rows: np.ndarray, columns: np.ndarray, scale: str) -> Encoding:
        """An encoding of these columns that is ready for any new rows."""
        kinds = self.table.kinds[columns]
        return fit_encoding(self.block(rows, columns), kinds, scale, may_meet_gaps=True)[0]

    def encode(self, fold: Fold, columns: np.ndarray, scale: str) -> Encoded:
        """The columns come out in the table's order, whatever order they are named in."""
        width = self.problem.width
        if len(fold.train) * width > SHARED_CELLS:
            return self._encode(fold, np.sort(columns), scale)
        with self._lock:
            if (whole := self._encoded.get((fold.key, scale))) is None:
                whole = self._encode(fold, np.arange(width), scale)
                if self._encoded.getsizeof(whole) < ENCODED_BYTES:
                    self._encoded[fold.key, scale] = whole
        return whole.only(columns, width)

    def _encode(self, fold: Fold, columns: np.ndarray, scale: str) -> Encoded:
        test, kinds = self.block(fold.test, columns), self.table.kinds[columns]
        encoding, train = fit_encoding(
            self.block(fold.train, columns), kinds, scale, may_meet_gaps=bool(np.isnan(test).any())
        )
        test = encoding.transformer.transform(test) if len(test) else train[:0]
        return Encoded(train, test, columns[encoding.sources], encoding.categorical)

    def shared(self, key: object, make: Callable[[], np.ndarray]) -> np.ndarray:
        """An array that later jobs are likely to want again."""
        with self._lock:
            if key in self._shared:
                return self._shared[key]
        array = make()
        with self._lock, suppress(ValueError):  # Larger than the whole cache.
            self._shared[key] = array
        return array

    def _products(self, fold: Fold, ranked: np.ndarray, scale: str) -> np.ndarray:
        def make() -> np.ndarray:
            prefix = gram.shared_prefix(len(ranked))
            rest = self.encode(fold, ranked[prefix:], scale)
            products = gram.products(rest.train, rest.test)
            return products + self._products(fold, ranked[:prefix], scale) if prefix else products

        return self.shared(("products", fold.key, scale, digest(ranked.tobytes())), make)

    def _rows_for(self, fold: Fold, columns: np.ndarray, spec: Spec) -> Encoded:
        scale = self.problem.scale(spec)
        if len(fold.test) and self.problem.turns(spec, len(fold.train), len(columns)):
            train, test = gram.turned(self._products(fold, columns, scale))
            return Encoded(train, test, columns[:0], np.zeros(0, dtype=bool))
        return self.encode(fold, columns, scale)

    def sample(self, rows: np.ndarray, encoded: Encoded) -> tuple[Sample, np.ndarray]:
        """The training rows, and the class that each of the sample's codes stands for."""
        problem, y, present = self.problem, self.table.y[rows], np.zeros(0, dtype=int)
        if self.table.task.classes:
            seen = np.bincount(y) > 0
            present, y = np.flatnonzero(seen), (seen.cumsum() - 1)[y]

        def splits(count: int, shuffle: bool = True) -> list[Split]:
            place = np.zeros(len(self.table.y), dtype=np.intp)
            place[rows] = np.arange(len(rows))
            folds = make_folds(self.table, rows, count, 1, problem.seed if shuffle else None)
            return [(place[fold.train], place[fold.test]) for fold in folds]

        # Takes the sample as an argument: a closure over it would be a cycle that keeps its rows.
        def build(sample: Sample, given: str | Spec) -> Any:
            spec = parse_spec(given)
            return inner_model(problem.model(spec), spec, sample)

        if (weights := self.table.weights_at(rows)) is not None:
            weights = weights / weights.mean()  # Or their unit would set every penalty's strength.
        categorical = np.flatnonzero(encoded.categorical).tolist()
        classes, seed = len(present), problem.seed
        return Sample(encoded.train, y, weights, classes, seed, splits, build, categorical), present

    def rank(self, fold: Fold, selector: Spec, columns: np.ndarray) -> Ranking:
        """Order `columns`. A column counts as its best dummy, and a tie goes to the earlier."""
        method, options = self.problem.selector(selector), selector.without(*SELECTORS.shared)
        if method.composite:

            def rank(step: Spec, among: np.ndarray, natural: bool) -> Ranking:
                return self.rank(fold, self.problem.sized(step) if natural else step, among)

            return method.function(Field(columns, rank), **dict(options.options))
        if len(columns) > method.most_columns:
            narrow = Spec.of("anova", k=method.most_columns)
            return self.rank(fold, Spec.of("chain", of=[narrow, selector]), columns)
        if len(fold.train) > method.most_rows:
            strata = self.table.task.strata(self.table.y[fold.train])
            fold = Fold.whole(
                fold.train[sample_rows(strata, method.most_rows, self.problem.seed)[0]]
            )
        scale = selector.get("scale", parse_spec(selector.get("estimator") or "tree").get("scale"))
        encoded = self.encode(fold, columns, scale := scale or method.scale)
        sample, _ = self.sample(fold.train, encoded)
        if sample.classes == 1:
            return Ranking(columns, len(columns))
        cells = (fold.key, scale, digest(columns.tobytes()))
        sample = replace(
            sample,
            shared=lambda name, make: self.shared((cells, name), make),
            sources=encoded.sources,
        )
        if not sample.classes and not method.raw_target:
            shift, unit = shift_and_scale(sample.y)
            sample = replace(sample, y=(sample.y - shift) / unit)
        scores = method.function(sample, **dict(options.options))

        def by_column(values: np.ndarray | None) -> np.ndarray:
            best = np.full(self.problem.width, -np.inf)
            if values is not None:
                np.fmax.at(best, encoded.sources, np.asarray(values, dtype=float))
            return best[columns]

        kept = by_column(scores.kept) > 0
        tentative = (by_column(scores.tentative) > 0) & ~kept
        order = np.argsort(-by_column(scores.values), kind="stable")
        return Ranking(columns[order], int(kept.sum()), int(tentative.sum()))

    def fit(self, fold: Fold, columns: np.ndarray, spec: Spec) -> tuple[fitting.Fitted, np.ndarray]:
        """The fitted model, and its output for the fold's test rows."""
        encoded = self._rows_for(fold, columns, spec)
        sample, present = self.sample(fold.train, encoded)
        if sample.classes == 1:
            spec = Spec("dummy")
        fitted = fitting.fit(self.problem.model(spec), spec, sample, all_rows=not len(fold.test))
        output = np.zeros((len(fold.test), self.table.task.width))
        if len(fold.test) and sample.classes:
            output[:, present] = fitted.estimator.predict_proba(encoded.test)
        elif len(fold.test):
            output[:, 0] = fitted.estimator.predict(encoded.test).ravel()
        if not np.isfinite(output).all():
            raise ValueError(f"{spec} predicted values that are not finite")
        return fitted, output

"""The work that a worker does: ranking columns and fitting members on a fold's training rows."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from cachetools import LRUCache
from scipy import sparse

from subspacer.data.encoding import Encoding
from subspacer.data.folds import Fold, make_folds
from subspacer.design import SPARSE, Spec, View, parse_spec, transform_of, with_transform
from subspacer.engine import gram
from subspacer.engine.problem import Problem
from subspacer.engine.views import fit_view
from subspacer.files import digest
from subspacer.matrices import moments, size_in_bytes
from subspacer.models import fitting
from subspacer.models.inner import inner_model
from subspacer.sample import Sample, Split
from subspacer.sampling import sample_rows
from subspacer.selectors import SELECTORS
from subspacer.selectors.composite import Field, Ranking
from subspacer.transforms import TRANSFORMS

SHARED_CELLS = 3_000_000  # Up to here a fold is encoded once, and members take slices of it.
ENCODED_BYTES, SHARED_BYTES = 400_000_000, 150_000_000


@dataclass(frozen=True)
class Encoded:
    """`sources` gives the table column behind each encoded one, and `partners` any second one."""

    train: np.ndarray
    test: np.ndarray
    sources: np.ndarray
    categorical: np.ndarray
    partners: np.ndarray | None = None

    def only(self, columns: np.ndarray, width: int) -> Encoded:
        wanted = np.zeros(width, dtype=bool)
        wanted[columns] = True
        picks = wanted[self.sources]
        if picks.all():
            return self
        parts = self.train[:, picks], self.test[:, picks]
        return Encoded(*parts, self.sources[picks], self.categorical[picks])


def _has_gaps(values: np.ndarray) -> bool:
    return not sparse.issparse(values) and bool(np.isnan(values).any())


class FoldWorker:
    """A problem, and the encoded folds that were used last."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.table = problem, problem.table
        self._encoded: LRUCache[tuple[str, View], Encoded] = LRUCache(
            ENCODED_BYTES, lambda kept: size_in_bytes(kept.train) + size_in_bytes(kept.test) + 1
        )
        self._shared: LRUCache[object, np.ndarray] = LRUCache(
            SHARED_BYTES, lambda array: array.nbytes
        )
        self._lock = threading.Lock()  # A Dask worker may have several threads.
        self._remembered: dict[object, Any] = {}

    def remembered[T](self, key: object, make: Callable[[], T]) -> T:
        """Keep the last thing made, for a run of jobs that all need it."""
        with self._lock:
            if key not in self._remembered:
                self._remembered = {key: make()}
            return self._remembered[key]

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if self.table.is_sparse:
            return self.table.by_column[:, columns].tocsr()[rows]
        values = self.table.values.T
        if 4 * len(rows) < values.shape[1]:
            return values[np.ix_(columns, rows)].T
        return (values if len(columns) == len(values) else values[columns]).take(rows, axis=1).T

    def _fit_view(
        self, rows: np.ndarray, columns: np.ndarray, view: View, may_meet_gaps: bool
    ) -> tuple[Encoding, np.ndarray]:
        values = self.block(rows, self.problem.inputs(view.transform, columns))
        as_sample = partial(self.sample, rows)
        return fit_view(self.problem, view, columns, values, as_sample, may_meet_gaps=may_meet_gaps)

    def encoding(self, rows: np.ndarray, columns: np.ndarray, view: View) -> Encoding:
        """An encoding of these columns that is ready for any new rows."""
        encoding, train = self._fit_view(rows, columns, view, True)
        if _has_gaps(train):
            train = np.where(np.isnan(train), np.nan_to_num(np.nanmean(train, axis=0)), train)
        mean, variance = moments(train)
        return replace(encoding, moments=np.array([mean, np.sqrt(variance)]))

    def encode(self, fold: Fold, columns: np.ndarray, view: View) -> Encoded:
        """The columns come out in the table's order, whatever order they are named in."""
        width, method = self.problem.width, TRANSFORMS[view.transform.name]
        joint = method.joint
        large = len(fold.train) * width > SHARED_CELLS and view.scale != SPARSE
        if large and not (joint or (method.whole_rows and not self.table.is_sparse)):
            return self._encode(fold, np.sort(columns), view)
        among = np.sort(columns) if joint else np.arange(width)
        key = fold.key, replace(view, among=tuple(among.tolist())) if joint else view
        with self._lock:
            if (whole := self._encoded.get(key)) is None:
                whole = self._encode(fold, among, view)
                if self._encoded.getsizeof(whole) < ENCODED_BYTES:
                    self._encoded[key] = whole
        return whole.only(columns, width)

    def _encode(self, fold: Fold, columns: np.ndarray, view: View) -> Encoded:
        raw = self.block(fold.test, self.problem.inputs(view.transform, columns))
        # Medians are slow to find, so they wait for a gap. A transform can make one too.
        for may_meet_gaps in (True,) if _has_gaps(raw) else (False, True):
            encoding, train = self._fit_view(fold.train, columns, view, may_meet_gaps)
            test = encoding.transformer.transform(raw) if len(fold.test) else train[:0]
            if view.scale == "native" or not _has_gaps(test):
                break
        partners = None if encoding.partners is None else columns[encoding.partners]
        return Encoded(train, test, columns[encoding.sources], encoding.categorical, partners)

    def shared(self, key: object, make: Callable[[], np.ndarray]) -> np.ndarray:
        """An array that later jobs are likely to want again."""
        with self._lock:
            if key in self._shared:
                return self._shared[key]
        array = make()
        with self._lock, suppress(ValueError):  # Larger than the whole cache.
            self._shared[key] = array
        return array

    def _products(self, fold: Fold, ranked: np.ndarray, view: View) -> np.ndarray:
        def make() -> np.ndarray:
            prefix = gram.shared_prefix(len(ranked))
            rest = self.encode(fold, ranked[prefix:], view)
            products = gram.products(rest.train, rest.test)
            return products + self._products(fold, ranked[:prefix], view) if prefix else products

        return self.shared(("products", fold.key, view, digest(ranked.tobytes())), make)

    def _rows_for(self, fold: Fold, columns: np.ndarray, spec: Spec) -> Encoded:
        view = self.problem.view(spec)
        if len(fold.test) and self.problem.uses_row_space(spec, len(fold.train), len(columns)):
            train, test = gram.in_row_space(self._products(fold, columns, view))
            return Encoded(train, test, columns[:0], np.zeros(0, dtype=bool))
        return self.encode(fold, columns, view)

    def sample(self, rows: np.ndarray, X: np.ndarray, categorical: Any = ()) -> Sample:
        """These training rows as a method gets them. `categorical` marks columns of `X`."""
        problem, (y, present) = self.problem, self.table.target.take(self.table.y[rows])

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
        categories = np.flatnonzero(categorical).tolist()
        dependent = self.table.groups is not None or self.table.times is not None
        return Sample(
            X,
            y,
            weights,
            len(present),
            problem.seed,
            splits,
            build,
            categories,
            dependent=dependent,
            outcome=self.table.target.outcome(self.table.y[rows]),
        )

    def rank(self, fold: Fold, selector: Spec, columns: np.ndarray) -> Ranking:
        """Order `columns`. A column counts as its best dummy, and a tie goes to the earlier."""
        problem, transform = self.problem, transform_of(selector)
        method, options = (
            problem.selector(selector),
            selector.without("transform", *SELECTORS.shared),
        )
        if method.composite:

            def rank(step: Spec, among: np.ndarray, natural: bool) -> Ranking:
                step = problem.sized(step) if natural else step
                return self.rank(fold, with_transform(step, transform), among)

            return method.function(Field(columns, rank), **dict(options.options))
        if len(columns) > (most := problem.most_ranked(selector, len(fold.train))):
            steps = [Spec.of("anova", k=most), selector]
            return self.rank(fold, with_transform(Spec.of("chain", of=steps), transform), columns)
        if len(fold.train) > method.most_rows:
            strata = self.table.target.strata(self.table.y[fold.train])
            fold = Fold.whole(fold.train[sample_rows(strata, method.most_rows, problem.seed)[0]])
        scale = selector.get("scale", parse_spec(selector.get("estimator") or "tree").get("scale"))
        if not scale and problem.stays_sparse(method, selector):
            scale = SPARSE
        encoded = self.encode(fold, columns, view := View(scale or method.scale, transform))
        sample = self.sample(fold.train, encoded.train, encoded.categorical)
        if sample.has_one_class:
            return Ranking(columns, len(columns))
        cells = (fold.key, view, digest(columns.tobytes()))
        sample = replace(
            sample if method.raw_target else sample.in_ordinary_units(),
            shared=lambda name, make: self.shared((cells, name), make),
            sources=encoded.sources,
        )
        scores = method.function(sample, **dict(options.options))

        def by_column(values: np.ndarray | None) -> np.ndarray:
            best = np.full(problem.width, -np.inf)
            for credited in (encoded.sources, encoded.partners):
                if values is not None and credited is not None:
                    np.fmax.at(best, credited, np.asarray(values, dtype=float))
            return best[columns]

        kept = by_column(scores.kept) > 0
        tentative = (by_column(scores.tentative) > 0) & ~kept
        order = np.argsort(-by_column(scores.values), kind="stable")
        return Ranking(columns[order], int(kept.sum()), int(tentative.sum()))

    def fit(self, fold: Fold, columns: np.ndarray, spec: Spec) -> tuple[fitting.Fitted, np.ndarray]:
        """The fitted model, and its output for the fold's test rows."""
        encoded, target = self._rows_for(fold, columns, spec), self.table.target
        sample = self.sample(fold.train, encoded.train, encoded.categorical)
        kept = np.flatnonzero(np.isin(encoded.sources, self.table.keep)) if self.table.keep else ()
        sample = replace(sample, kept=list(kept))
        spec = Spec("dummy") if sample.has_one_class else spec.without("transform")
        fitted = fitting.fit(self.problem.model(spec), spec, sample, all_rows=not len(fold.test))
        if not len(fold.test):
            return fitted, np.zeros((0, target.width))
        present = target.take(self.table.y[fold.train])[1]
        if not np.isfinite(
            output := target.output_of(fitted.estimator, encoded.test, present)
        ).all():
            raise ValueError(f"{spec} predicted values that are not finite")
        return fitted, output

"""Narrowing all terms, and all products of two, to those that a sparse model may need."""

import numpy as np

from subspacer.screening.null import Rows
from subspacer.screening.subset import Subset
from subspacer.screening.terms import Form, Terms, best_products

MOST_CANDIDATES, MOST_CANDIDATE_CELLS, PRODUCTS_PER_ROUND = 2000, 3_000_000, 60
MOST_PAIR_CELLS = 1.5e9  # Pairs times rows: a twentieth of a second.


def sparse_model(
    terms: Terms,
    targets: np.ndarray,
    rows: Rows,
    width: int,
    *,
    given: np.ndarray | None = None,
    factors: Terms | None = None,
    rounds: int = 3,
) -> Subset:
    """A likely subset among the likeliest candidates. Each round looks at what the last has left.

    `terms` are prepared, and `targets` standardised. The rows of `given` are orthonormal, and
    always in the model. Products are formed of `factors`, if there are any.
    """

    def net(values: np.ndarray) -> np.ndarray:
        return values if given is None else values - (values @ given.T) @ given

    terms, targets = Terms(net(terms.values), terms.sources, terms.forms), net(targets)
    most = int(np.clip(MOST_CANDIDATE_CELLS // targets.shape[1], 300, MOST_CANDIDATES))
    residuals, active, promise = targets, np.zeros(0, dtype=int), np.zeros(0)
    for number in range(rounds):
        if factors is not None and len(factors) > 1:
            found = rows.prepared(_products(factors, residuals, terms[active], number))
            terms = Terms.joined([terms, Terms(net(found.values), found.sources, found.forms)])
        unit = (residuals / residuals.std(axis=1, keepdims=True).clip(1e-12)).astype(np.float32)
        latest = np.square(terms.values @ unit.T).sum(axis=1)
        latest[: len(promise)] = np.maximum(latest[: len(promise)], promise)
        promise = latest
        # Other forms of the columns that are in, and products, are cheap to keep and likely.
        related = np.isin(terms.sources[:, 0], terms.sources[active]) | (
            terms.forms == Form.PRODUCT
        )
        order = np.lexsort([-promise, ~related, ~np.isin(np.arange(len(terms)), active)])
        chosen = np.sort(order[:most])
        some = terms[chosen]
        model = Subset(some, targets, width, rows.inflation(some.values, targets, residuals))
        model.set(np.searchsorted(chosen, active).tolist())
        # Many equal effects hide each other, so the path goes on past the first unlikely term.
        model.grow(model.most, only_if_likely=True)
        model.grow(min(model.most, len(model.active) + 12))
        model.prune()
        residuals, active = model.residuals, chosen[model.active]
    return model


def _products(factors: Terms, residuals: np.ndarray, inside: Terms, number: int) -> Terms:
    """With the columns that are in and, unless that is too costly, among all columns."""
    columns = factors.sources[:, 0]
    firsts = [np.flatnonzero(np.isin(columns, inside.sources))]
    if number < 2:
        pairs = MOST_PAIR_CELLS / residuals[:5].size
        firsts.append(np.arange(min(len(factors), int(pairs / len(factors)) + 1)))
    parts = [best_products(factors, residuals, f, PRODUCTS_PER_ROUND) for f in firsts if len(f)]
    return Terms.joined([factors[columns[:0]], *parts])

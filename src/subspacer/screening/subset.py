"""A regression on a changing subset of terms, which knows what each other term would add."""

from copy import copy

import numpy as np

from subspacer.screening.terms import FORM_WEIGHTS, Form, Terms

MOST_TERMS = 60
# Shares of the prior for a next term: another form of a column that is in already, and a product
# of which no, one or both columns are in. A new column has the rest.
SAME_COLUMN, PRODUCTS = 0.15, (0.04, 0.04, 0.06)
# Added to the log-odds as a model grows from 2 terms to 6. Many equal effects are each weak until
# nearly all are in, and the many forms on offer would otherwise price such a model out.
FURTHER_TERM = 0.9
MOST_PRIOR_ODDS = 0.2  # Of one column. On a narrow table, a few causes would make all likely.
NOISE_FLOOR, COLLINEAR = 1e-6, 1e-5


class Subset:
    """
    Parameters
    ----------
    terms, targets
        Standardised, and free of whatever is always in the model.
    width
        How many columns the terms were sought among, which sets the price of adding one.
    inflation
        For each term, how many rows are worth one.
    """

    def __init__(
        self, terms: Terms, targets: np.ndarray, width: int, inflation: np.ndarray | float = 1.0
    ) -> None:
        self.terms, self.width, self.inflation = terms, width, inflation
        self.values, self.targets = terms.values.astype(float), targets
        self.rows = targets.shape[1]
        self.most = max(1, min(MOST_TERMS, self.rows // 4, len(terms)))
        self._squares = np.einsum("ij,ij->i", self.values, self.values)
        self._with_targets, self._total = self.values @ targets.T, targets @ targets.T
        self._total += NOISE_FLOOR * self.rows * np.eye(len(targets))
        self._products: dict[int, np.ndarray] = {}
        self._left, self._right = np.ascontiguousarray(terms.sources.T)
        self._kind = 3 * (terms.forms == Form.PRODUCT)
        self._share = _share_of_its_column(terms)
        self._is_in = np.zeros(terms.sources.max(initial=0) + 1, dtype=np.intp)
        self.set([])

    def started_at(self, active: list[int]) -> Subset:
        """A copy with these terms in, which shares the work done so far."""
        twin = copy(self)
        twin._is_in = self._is_in.copy()
        twin.set(active)
        return twin

    def set(self, active: list[int]) -> None:
        """Fit the terms in these positions."""
        self.active = active
        for term in active:
            if term not in self._products:
                self._products[term] = self.values @ self.values[term]
        products = np.reshape([self._products[term] for term in active], (-1, len(self.values)))
        self._inverse = np.linalg.inv(products[:, active] + 1e-9 * np.eye(len(active)))
        self._through = self._inverse @ products
        self._coef = self._inverse @ self._with_targets[active]
        self._own = self._squares - np.einsum("ij,ij->j", self._through, products)
        self._pull = self._with_targets - products.T @ self._coef
        self._error = self._total - self._with_targets[active].T @ self._coef

    @property
    def residuals(self) -> np.ndarray:
        return self.targets - self._coef.T @ self.values[self.active]

    def log_odds(self, without: int | None = None) -> np.ndarray:
        """For each term, the log-odds that it fills one more place in the model, against none.

        With `without`, for the model that lacks the active term in that place. The evidence is the
        Bayes factor of a term's partial correlation under Zellner's prior.
        """
        own, pull, error, others = self._own, self._pull, self._error, self.active
        if without is not None:
            through, coef = self._through[without], self._coef[without]
            scale = 1 / self._inverse[without, without]
            own, error = own + scale * through**2, error + scale * np.outer(coef, coef)
            pull = pull + np.outer(scale * through, coef)
            others = others[:without] + others[without + 1 :]
        free, outputs = own > COLLINEAR * self.rows, len(error)
        explained = np.einsum("ij,ij->i", pull @ np.linalg.inv(error), pull)
        explained = np.minimum(explained / np.where(free, own, np.inf), 1)
        rows = (self.rows - 1 - len(others)) / self.inflation
        g = np.clip(rows / 8, 8, 400) / outputs**0.5
        evidence = -outputs / 2 * np.log1p(g) - rows / 2 * np.log1p(-explained * g / (1 + g))
        return np.where(free, evidence + self._log_prior(others), -np.inf)

    def _log_prior(self, others: list[int]) -> np.ndarray:
        """Uniform on the model's size, but for `FURTHER_TERM`."""
        self._is_in[:] = 0
        self._is_in[self._left[others]] = self._is_in[self._right[others]] = 1
        inside, count = max(self._is_in.sum(), 1), len(others)
        expected = (count + 1) * np.exp(FURTHER_TERM * min(max(count - 2, 0) / 4, 1))
        width = max(self.width, expected / MOST_PRIOR_ODDS)
        new = (1 - SAME_COLUMN * bool(others) - sum(PRODUCTS)) / width
        pairs = np.divide(PRODUCTS, [width**2 / 2, inside * width, inside**2 / 2 + 1]).cumsum()
        chances = np.log([new, new, new + SAME_COLUMN / inside, *pairs])
        size = np.log(expected / max(self.most - count, 1))
        kind = self._kind + self._is_in[self._left] + self._is_in[self._right]
        return chances[kind] + self._share + size

    def weakness(self, term: int) -> float:
        """Minus the log-odds of an active term, given the other active ones."""
        return -self.log_odds(self.active.index(term))[term]

    def grow(self, size: int, *, only_if_likely: bool = False) -> None:
        """Forward selection."""
        while len(self.active) < size and len(self.values):
            odds = self.log_odds()
            if odds.max() <= (-np.log(self.most) if only_if_likely else -np.inf):
                return
            self.set([*self.active, int(odds.argmax())])

    def prune(self) -> None:
        """Swap each term for the best in its place, and drop the unlikely ones, until none is."""
        for _ in range(self.most):
            before = self.active
            for place in reversed(range(len(before))):
                odds, active = self.log_odds(place), list(self.active)
                best = [int(odds.argmax())] * bool(odds.max() > -np.log(self.most))
                active[place : place + 1] = best
                if active != self.active:
                    self.set(active)
            if self.active == before:
                return


def _share_of_its_column(terms: Terms) -> np.ndarray:
    """The logarithm of each form's weight. The levels of a category divide theirs."""
    key = terms.sources[:, 0] * len(Form) + terms.forms
    alike = np.where(terms.forms == Form.PRODUCT, 1, np.bincount(key, minlength=1)[key])
    return np.log(FORM_WEIGHTS[terms.forms] / alike)

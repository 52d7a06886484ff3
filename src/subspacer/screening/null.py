"""How strongly a term can go with the target by luck alone.

Textbook tests assume independent rows of equal weight, and near-normal values. Groups, drift,
weights, rare classes and sparse counts all make luck larger, and are allowed for here.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import fft, sparse

from subspacer.screening.terms import Terms

TREND_TERMS, FIRST_BAND = 4, 4  # Each further band of frequencies is twice as wide.


@dataclass(frozen=True, eq=False)
class Rows:
    """What ties the rows together. Arrays over the rows have them on their last axis.

    `groups` are codes from 0. `gains` is the filter that `in_time` makes.
    """

    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    gains: np.ndarray | None = None

    def in_time(self, *forms: np.ndarray) -> Rows:
        """For rows in time order: filter out the target's drift and memory (prewhitening).

        A cubic trend and an autoregression of order 1 take out most. Then each band of
        frequencies is divided by its amplitude, in the strongest of the target's `forms`. Columns
        get the same filter, so a cause keeps its effect and a column that only drifts loses its.
        """
        detrended = [_without_trend(self.standardised(targets)) for targets in forms]
        power = np.square(fft.dct(detrended, norm="ortho")).mean(axis=1).max(axis=0) + 1e-12
        cosine = np.cos(np.pi * np.arange(len(power)) / len(power))
        power, cosine = power[TREND_TERMS:], cosine[TREND_TERMS:]  # The trend has taken these.
        memory = max(power @ cosine / power.sum(), 0)
        smooth = 1 + memory**2 - 2 * memory * cosine
        band = np.log2(1 + np.arange(len(power)) / FIRST_BAND).astype(int)
        level = (np.bincount(band, power * smooth) / np.bincount(band))[band]
        gains = np.sqrt(smooth / (level + 1e-3 * level.mean()))
        return replace(self, gains=np.pad(gains, (TREND_TERMS, 0)).astype(np.float32))

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Mean 0 and variance 1, in the form on which plain least squares is right."""
        size = abs(values).max(axis=-1, keepdims=True)
        if self.weights is None:
            values = values - values.mean(axis=-1, keepdims=True)
        else:
            shares = (self.weights / self.weights.mean()).astype(values.dtype)
            values = (values - (values @ shares)[:, None] / len(shares)) * np.sqrt(shares)
        if self.gains is not None:
            values = fft.idct(
                fft.dct(_without_trend(values), norm="ortho") * self.gains, norm="ortho"
            )
        spread = np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])[:, None]
        return values / np.where(spread > 1e-5 * size, spread, np.inf)  # A constant becomes 0.

    def prepared(self, terms: Terms) -> Terms:
        """Standardised, and without the constant ones."""
        terms = replace(terms, values=self.standardised(terms.values))
        varied = np.flatnonzero(terms.values.any(axis=1))
        return terms if len(varied) == len(terms) else terms[varied]

    @cached_property
    def _membership(self) -> sparse.csr_array:
        assert self.groups is not None
        rows = np.arange(len(self.groups))
        return sparse.csr_array((np.ones(len(rows), np.float32), (rows, self.groups)))

    def design_effect(self, terms: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """For each term and target, how many rows are worth one independent row."""
        effect, rows = np.ones((len(terms), len(targets))), terms.shape[1]
        if self.groups is not None and (pairs := (np.bincount(self.groups) ** 2).sum() - rows):

            def alike(values: np.ndarray) -> np.ndarray:
                """The sum of products over all pairs of rows within a group."""
                return np.square(values @ self._membership).sum(axis=1) - rows

            within = np.clip(alike(targets) / pairs, 0, 1)
            # One huge group has its mean near 0, which would hide how alike its rows are.
            sizes = np.bincount(self.groups)
            explained = (np.square(targets @ self._membership) / sizes).sum(axis=1) / rows
            unexplained = (1 - explained) * (rows - 1) / (rows - len(sizes))
            effect += np.outer(alike(terms).clip(0) / rows, np.maximum(within, 1 - unexplained))
        if self.gains is not None:  # What the filter has left of slow waves that both sides have.
            ours, theirs = (np.square(fft.dct(values, norm="ortho")) for values in (terms, targets))
            effect *= (ours @ theirs.T / rows).clip(1)
        if self.weights is not None:
            shares = self.weights / self.weights.mean() / rows
            of_terms, of_targets = (np.square(values) @ shares for values in (terms, targets))
            effect *= np.maximum.outer(of_terms, of_targets).clip(1)
        return effect

    def z_scores(self, terms: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """For each term and target, the normal deviate that is as rare as their correlation."""
        correlation = (terms @ targets.T.astype(terms.dtype) / terms.shape[1]).astype(float)
        rows = terms.shape[1] / self.design_effect(terms, targets)
        # Wallace's approximation to the t test.
        z = np.sqrt((rows - 2.5).clip(0) * -np.log1p(-np.square(correlation).clip(max=1 - 1e-9)))
        return _allowing_for_tails(np.copysign(z, correlation), terms, targets, rows)

    def inflation(self, terms: np.ndarray, targets: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """For each term, the factor on the variance of its effect at about z = 4.

        `targets` give the effect's direction. `noise` is what a model leaves of them.
        """
        direction = terms @ targets.T.astype(terms.dtype) + 1e-12
        z = 4 * direction / np.linalg.norm(direction, axis=1, keepdims=True)
        noise = noise / np.maximum(noise.std(axis=1, keepdims=True), 1e-12)
        effect = self.design_effect(terms, noise)
        tamed = _allowing_for_tails(z, terms, noise, terms.shape[1] / effect)
        # Noise may be larger where the term is, as near a rare class. Only a clear excess counts.
        squares, spread = np.square(terms), np.square(noise).mean(axis=0).astype(terms.dtype)
        excess = squares @ spread / len(spread)
        doubt = 2 * squares.std(axis=1) * spread.std() / len(spread) ** 0.5
        uneven = np.where(excess > 1 + doubt, excess, 1)
        return np.maximum(16 / (np.square(tamed) / effect).sum(axis=1).clip(1e-3), uneven)


def _without_trend(values: np.ndarray) -> np.ndarray:
    trends = np.linalg.qr(np.vander(np.linspace(-1, 1, values.shape[1]), TREND_TERMS))[0].astype(
        values.dtype
    )
    return values - values @ trends @ trends.T


def _shape(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The skewness and excess kurtosis of standardised values."""
    squares, rows = np.square(values), values.shape[1]
    third, fourth = (np.einsum("ij,ij->i", squares, other) / rows for other in (values, squares))
    return third, fourth - 3


def _allowing_for_tails(
    z: np.ndarray, terms: np.ndarray, targets: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The sizes of `z`, shrunk where both sides have a few extreme rows that may meet by luck.

    Under shuffling, a correlation's skewness and kurtosis are products of those of its two sides.
    Skewness is undone as for a gamma distribution (Wilson and Hilferty), and further kurtosis by
    an inverse hyperbolic sine.
    """
    (skew, kurtosis), (their_skew, their_kurtosis) = _shape(terms), _shape(targets)
    skewness = np.outer(skew, their_skew) * np.sign(z) / np.sqrt(rows)
    further = np.outer(kurtosis, their_kurtosis) / rows - 1.5 * skewness**2
    size, skewness, bend = abs(z), skewness.clip(1e-6), np.sqrt(further.clip(1e-12)) / 2
    size = np.minimum(size, 6 / skewness * (np.cbrt(1 + skewness * size / 2) - 1) + skewness / 6)
    return np.arcsinh(bend * size) / bend

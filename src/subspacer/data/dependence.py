"""How closely one variable follows another, and whether chance could explain that.

If a response is a function of a variable, of whatever shape, then rows that are neighbours in the
variable have nearly the same response. *Roughness* measures how much neighbours differ: about 0
for a function and 1 for noise. *Evidence* is minus the log of a bound on the chance that shuffled
rows are as orderly; the bound holds with rare classes and many levels too. Rows must come in
random order, since that order breaks ties.
"""

import numpy as np
from scipy.special import betaln, gammaln
from scipy.stats import rankdata


def levels_of(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def log_arrangements(levels: np.ndarray) -> float:
    """The log of the number of distinct orders of these values."""
    return float(gammaln(len(levels) + 1) - gammaln(np.bincount(levels) + 1).sum())


def roughness(variable: np.ndarray, response: np.ndarray, nominal: bool, needed: float) -> float:
    """Infinite with less evidence than is `needed`. A `nominal` response has no order."""
    order = np.argsort(variable, kind="stable")
    variable, response = variable[order], response[order]
    found = _roughness(response, np.ones(len(order) - 1, dtype=bool), nominal, needed)
    # With codes, the response may jump at will from one to the next. Compare within each code.
    level = levels_of(variable)
    shared = np.bincount(level)[level] > 1
    if shared.mean() > 0.8:
        within = np.diff(level[shared]) == 0
        found = min(found, _roughness(response[shared], within, nominal, needed))
    return found


def _roughness(response: np.ndarray, compared: np.ndarray, nominal: bool, needed: float) -> float:
    """`compared` marks the pairs of neighbours that count."""
    level = levels_of(response)
    ranks = rankdata(level)
    coarse = level if nominal or level.max() < 4 else _quarters(ranks)
    if not level.any() or _evidence(coarse, compared) < needed:
        return np.inf
    if nominal:
        found = np.sum(np.diff(level)[compared] != 0)
        by_chance, least = 1 - np.sum((np.bincount(level) / len(level)) ** 2), level.max()
    else:
        found = np.sum(np.diff(ranks)[compared] ** 2)
        by_chance, least = 2 * ranks.var(), np.sum(np.diff(np.sort(ranks)) ** 2)
    least *= compared.all()  # Even sorted values step from each level to the next.
    return float((found - least) / max(by_chance * compared.sum() - least, 1e-9))


def _quarters(ranks: np.ndarray) -> np.ndarray:
    return levels_of((4 * (ranks - 1) / len(ranks)).astype(int))


def _evidence(level: np.ndarray, compared: np.ndarray) -> float:
    """The number of all orders of these values, over that of orders with as few changes."""
    pairs, changes = compared.sum(), np.sum(np.diff(level)[compared] != 0)
    places = -np.log(pairs + 1) - betaln(pairs - changes + 1, changes + 1)  # Pairs choose changes.
    starts = (len(level) - pairs) * np.log(level.max() + 1)
    return log_arrangements(level) - places - starts - changes * np.log(max(level.max(), 1))


def rough_screen(values: np.ndarray, y: np.ndarray, nominal: bool) -> tuple[np.ndarray, np.ndarray]:
    """Quick estimates for many columns: the roughness of y along each, and of each along y."""
    by_column = np.ascontiguousarray(values.T)
    order = np.argsort(by_column, axis=1)
    ordered = np.take_along_axis(by_column, order, axis=1)
    gaps = np.isnan(ordered)
    ranks = np.zeros(ordered.shape, dtype=np.float32)
    np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1, out=ranks[:, 1:])
    ranks[gaps] = np.nan
    np.put_along_axis(ranks, order, ranks.copy(), axis=1)
    along_y = mean_step(ranks[:, np.argsort(y, kind="stable")])
    steps = np.diff(rankdata(y).astype(np.float32)[order], axis=1)
    if nominal:
        steps, by_chance = steps != 0, 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    else:
        steps, by_chance = steps**2, 2 * rankdata(y).var()
    pairs = ~gaps[:, 1:]
    with np.errstate(all="ignore"):
        along_column = (steps * pairs).sum(axis=1) / pairs.sum(axis=1) / by_chance
    return np.nan_to_num(along_column, nan=1.0), along_y


def mean_step(series: np.ndarray) -> np.ndarray:
    """For each row, the mean squared step between filled neighbours, over that of noise."""

    def mean(cells: np.ndarray) -> np.ndarray:
        """Of cells that are not negative, so that fmax can blank the gaps."""
        return np.fmax(cells, 0).sum(axis=1) / (cells == cells).sum(axis=1, dtype=np.float32)

    with np.errstate(all="ignore"):
        variance = mean((series - mean(series)[:, None]) ** 2)
        return np.nan_to_num(mean(np.diff(series, axis=1) ** 2) / (2 * variance), nan=1.0)

"""What mattered: each choice's effect, from trials that are otherwise alike.

A search tries good models more often than bad ones, so plain averages by choice would mislead.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from subspacer.data.table import Table
from subspacer.design import Spec
from subspacer.errors import readable
from subspacer.records import Trial
from subspacer.schema import Effect, Level

FEWEST_COMPARISONS, MOST_LEVELS, MANY_KS = 3, 12, 5
# A trial's value for one choice, and all else about it. None if the choice had no say in it.
Split = tuple[str, Hashable] | None


@dataclass(frozen=True)
class _Parts:
    """A design as its choices. `selectors` is empty where every member reads all columns."""

    selectors: frozenset[Spec]
    ks: tuple[int, ...]
    span: tuple[int, int]
    spacing: str
    models: frozenset[Spec]
    voting: str
    transforms: frozenset[Spec]

    @classmethod
    def of(cls, trial: Trial, width: int) -> _Parts:
        design, params = trial.design, trial.params
        sizes = {{"all": width, "auto": 0}.get(str(m.k), m.k) for m in design.members}
        ks = tuple(sorted({min(int(k), width) for k in sizes}))
        return cls(
            frozenset(design.selectors if ks[0] < width else ()),
            ks,
            (params.get("k_low", ks[0]), params.get("k_high", ks[-1])),
            params.get("spacing", "listed"),
            frozenset(design.models),
            str(design.voting),
            frozenset(design.transforms),
        )

    def but(self, *names: str) -> tuple[Hashable, ...]:
        return tuple(value for name, value in vars(self).items() if name not in names)


def _model(parts: _Parts) -> Split:
    return "+".join(sorted({m.name for m in parts.models})), parts.but("models")


def _transform(parts: _Parts) -> Split:
    return "+".join(sorted({t.name for t in parts.transforms})), parts.but("transforms")


def _selector(parts: _Parts) -> Split:
    names = [selector.name for selector in parts.selectors]
    return (names[0], parts.but("selectors")) if len(names) == 1 else None


def _selector_count(parts: _Parts) -> Split:
    if not (count := len(parts.selectors)):
        return None
    return ("one selector", "two selectors", "three or more")[min(count, 3) - 1], parts.but(
        "selectors"
    )


def _k_count(parts: _Parts) -> Split:
    value = "one k" if len(parts.ks) == 1 else "a few k" if len(parts.ks) < MANY_KS else "many k"
    return value, (parts.span[1], parts.but("ks", "span", "spacing"))


def _largest_k(parts: _Parts) -> Split:
    if not parts.ks[0]:
        return None
    top = 2 ** (parts.ks[-1] - 1).bit_length()
    value = f"k of {top // 2 + 1:,} to {top:,}" if top > 2 else f"k of {top}"
    return value, (len(parts.ks) > 1 and parts.span[0], parts.but("ks", "span"))


def _spacing(parts: _Parts) -> Split:
    return (parts.spacing, parts.but("ks", "spacing")) if len(parts.ks) > 1 else None


def _voting(parts: _Parts) -> Split:
    members = len(parts.ks) * len(parts.models) * max(len(parts.selectors), 1)
    return (parts.voting, parts.but("voting")) if members > 1 else None


def _penalty(role: str, method: str, option: str, parts: _Parts) -> Split:
    specs = getattr(parts, role)
    if len(having := [spec for spec in specs if spec.name == method]) != 1:
        return None
    if not isinstance(value := having[0].get(option), int | float):
        return None
    rest = specs - {having[0]} | {having[0].without(option)}
    return f"{option} {value:g}", (rest, parts.but(role))


_CHOICES: dict[str, Callable[[_Parts], Split]] = {
    "the model": _model,
    "the transform": _transform,
    "the selector": _selector,
    "the number of selectors": _selector_count,
    "the largest k": _largest_k,
    "the number of k values": _k_count,
    "the spacing": _spacing,
    "the voting": _voting,
    "the Lasso selector's alpha": partial(_penalty, "selectors", "lasso", "alpha"),
    "the Lasso model's alpha": partial(_penalty, "models", "lasso", "alpha"),
    "the SVC's C": partial(_penalty, "models", "svc", "C"),
    "the L1 SVC selector's C": partial(_penalty, "selectors", "l1_svc", "C"),
}


def what_mattered(table: Table, trials: Sequence[Trial], folds: int) -> list[Effect]:
    """The choices that varied, the clear and large effects first. `folds` is for one repeat."""
    done = [trial for trial in trials if trial.score is not None and trial.origin != "pool"]
    if not done:
        return []
    scores = np.array([trial.fold_scores for trial in done], dtype=float)
    scores = scores[:, np.isfinite(scores).all(axis=0)]
    parts = [_Parts.of(trial, len(table.columns)) for trial in done]
    effects = [*_effects(parts, scores, folds, table.target.metric.label)]
    return sorted(effects, key=lambda e: (not e.clear, e.levels[-1].difference if e.levels else 1))


def _effects(parts: list[_Parts], scores: np.ndarray, folds: int, metric: str) -> Iterator[Effect]:
    for choice, split in _CHOICES.items():
        alike = defaultdict[Hashable, dict[str, list[int]]](lambda: defaultdict(list))
        for number, found in enumerate(map(split, parts)):
            if found:
                alike[found[1]][found[0]].append(number)
        if len({value for group in alike.values() for value in group}) < 2:
            continue
        # A method stands for the best of its options that were tried, not for their average.
        best = choice in ("the model", "the transform", "the selector")
        groups = [
            {value: _typical(scores[rows], best) for value, rows in group.items()}
            for group in _linked([*alike.values()])
        ]
        comparisons = sum(len(group) - 1 for group in groups)
        if comparisons < FEWEST_COMPARISONS or scores.shape[1] < 2:
            sentence = f"Too few trials differ in {choice} alone to tell whether it matters."
            yield Effect(choice=choice, sentence=sentence)
        else:
            yield _effect(choice, _levels(groups, folds), metric, comparisons)


def _typical(scores: np.ndarray, best: bool) -> np.ndarray:
    return scores[scores.sum(axis=1).argmax()] if best else scores.mean(axis=0)


def _linked(groups: list[dict[str, list[int]]]) -> list[dict[str, list[int]]]:
    """The groups that link the largest set of values. Others cannot be set against those."""
    if not (groups := [group for group in groups if len(group) > 1]):
        return []
    values = sorted({value for group in groups for value in group})
    holds = np.array([[value in group for value in values] for group in groups], dtype=float)
    component = connected_components(holds.T @ holds)[1][holds.argmax(axis=1)]
    largest = np.bincount(component, holds.sum(axis=1)).argmax()
    return [group for group, its in zip(groups, component, strict=True) if its == largest]


def _levels(groups: list[dict[str, np.ndarray]], folds: int) -> list[Level]:
    """Least squares within groups, fold by fold. The best value comes first."""
    values = sorted({value for group in groups for value in group})
    marks = [np.array([[value == v for v in values] for value in group]) for group in groups]
    X = np.vstack([mark - mark.mean(axis=0) for mark in marks])
    Y = np.vstack([(s := np.array([*group.values()])) - s.mean(axis=0) for group in groups])
    inverse = np.linalg.pinv(X.T @ X, rtol=1e-9)
    effects = inverse @ X.T @ Y
    order = np.argsort(-effects.mean(axis=1), kind="stable")
    contrasts = np.eye(len(values))[order] - np.eye(len(values))[order[0]]
    gaps, count = contrasts @ effects, Y.shape[1]
    # Folds share rows (Nadeau and Bengio's correction), and an effect varies between groups.
    # Each of the two variances holds the other's noise too, so the larger stands for both.
    by_fold = gaps.var(axis=1, ddof=1) * (1 / count + 1 / max(folds - 1, 1))
    left = (Y - X @ effects).mean(axis=1)
    noise = left @ left / max(len(left) - len(groups) - len(values) + 1, 1)
    errors = np.sqrt(
        np.maximum(by_fold, noise * np.einsum("ij,jk,ik->i", contrasts, inverse, contrasts))
    )
    # The best and the worst are picked from all pairs of values, so the intervals allow for those.
    margins = errors * stdtrit(count - 1, 1 - 0.05 / (len(values) * (len(values) - 1)))
    used, means = np.vstack(marks).sum(axis=0), gaps.mean(axis=1)
    means[abs(means) < 1e-9 * abs(Y).max()] = 0  # Rounding error, where two values give one design.
    return [
        Level(value=values[n], difference=m, low=m - margin, high=m + margin, trials=used[n])
        for n, m, margin in zip(order.tolist(), means.tolist(), margins.tolist(), strict=True)
    ]


def _effect(choice: str, levels: list[Level], metric: str, comparisons: int) -> Effect:
    clear = [level for level in levels if level.high < 0]
    best, worst = levels[0], (clear or levels)[-1]
    gap, low, high = (readable(-n + 0, 2) for n in (worst.difference, worst.high, worst.low))
    size = f"by {gap} in {metric} ({low} to {high}; {comparisons} comparisons)"
    sentence = f"made no clear difference: {best.value} led {worst.value} {size}."
    if clear:
        sentence = f"mattered: {best.value} beat {worst.value} {size}."
    shown = levels if len(levels) <= MOST_LEVELS else [*levels[: MOST_LEVELS - 1], levels[-1]]
    sentence = f"T{choice[1:]} {sentence}"
    return Effect(choice=choice, sentence=sentence, clear=bool(clear), levels=shown)

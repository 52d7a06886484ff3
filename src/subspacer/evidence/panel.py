"""The panel: the smallest single model that does about as well as any larger one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspacer.data.folds import Fold, make_folds, set_aside
from subspacer.design import Design, Member, Spec
from subspacer.engine.cross_validation import CrossValidator, MemberResult
from subspacer.engine.ensembles import evaluate, predict
from subspacer.engine.members import member_results
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Plan
from subspacer.errors import FitError
from subspacer.evidence.estimate import OuterFold
from subspacer.evidence.panel_recipes import FOLDS, PanelSpace
from subspacer.records import Trial
from subspacer.sampling import size_with_enough_rare_rows
from subspacer.targets.outputs import Predictions

# "About as well" is behind the best by no more than so many standard errors, or by this share of
# its gain over chance. Where that gain is nearly all, the share of its loss limits this.
STANDARD_ERRORS, OF_GAIN, OF_LOSS = 0.5, 0.02, 0.25
CLEARLY_BEHIND = 1.5  # The wider margin that holds where a panel would keep most of the table.
PENALTY_STEPS = (0.001, 0.1, 10)


@dataclass(frozen=True)
class Choice:
    """The panel's member, and the best member of each size."""

    validator: CrossValidator
    member: Member
    by_size: list[Member]


@dataclass(frozen=True)
class OuterResult:
    """Predictions for an outer fold's test rows: the panel's, and those of each size."""

    panel: Predictions
    by_size: list[Predictions]


def finished_trial(validator: CrossValidator, member: Member) -> Plan[Trial]:
    return evaluate(validator, Trial(Design((member,), Spec("soft")), "panel"), scored=False)


def in_outer_fold(problem: Problem, space: PanelSpace, outer: OuterFold) -> Plan[OuterResult]:
    """Choose a panel without the fold's test rows, and predict those."""
    found = yield from choose(problem, space, outer.fold.train)
    outer = outer if space.refits else OuterFold(outer.fold, [outer.fold])
    validator, parts, curve = found.validator, [], []
    trial = yield from finished_trial(validator, found.member)
    for refit in outer.refits:
        parts.append((yield from predict(validator, trial, refit)))
    for member in found.by_size:
        trial = yield from finished_trial(validator, member)
        fold = Fold(validator.whole.train, outer.fold.test)
        curve.append((yield from predict(validator, trial, fold)))
    return OuterResult(outer.in_order(parts), curve)


def choose(problem: Problem, space: PanelSpace, rows: np.ndarray) -> Plan[Choice]:
    """Probe each recipe, tune the best two, follow those over all sizes, and pick."""
    validator, sizes, recipes = _validator(problem, space, rows), space.sizes, space.recipes
    if len(recipes) > 1:
        recipes = yield from _shortlist(validator, recipes, space.probes)
    losses = _smoothed((yield from _losses(validator, recipes, sizes)))
    flat, chance = losses.reshape(-1, losses.shape[2]), _chance_loss(validator)
    # An equation is worth one step in size.
    steps = np.arange(len(sizes)) + 1.5 * np.array([[r.model.name != "linear"] for r in recipes])
    # On a sample of the rows, a loss that all rows would show clearly can pass for noise.
    sampled = (len(validator.whole.train) / len(rows)) ** 0.5
    for errors in (STANDARD_ERRORS, CLEARLY_BEHIND):
        good = _about_as_good(flat, chance, errors * sampled).reshape(steps.shape)
        recipe, size = np.unravel_index(np.where(good, steps, np.inf).argmin(), good.shape)
        if sizes[size] <= (problem.width + len(problem.table.keep)) / 2:
            break
    best = losses.mean(axis=2).argmin(axis=0)
    by_size = [replace(recipes[place], k=k) for place, k in zip(best, sizes, strict=True)]
    return Choice(validator, replace(recipes[recipe], k=sizes[size]), by_size)


def probe(problem: Problem, space: PanelSpace, recipe: Member, rows: np.ndarray) -> Plan[None]:
    """Do a recipe's first fits, which `choose` then finds in the cache."""
    yield from _losses(_validator(problem, space, rows), [recipe], space.probes)


def _validator(problem: Problem, space: PanelSpace, rows: np.ndarray) -> CrossValidator:
    table = problem.table
    most = size_with_enough_rare_rows(table.target.strata(table.y[rows]), space.rows)
    rows = rows if most == len(rows) else set_aside(table, rows, most, problem.seed).train
    return CrossValidator(
        problem, make_folds(table, rows, FOLDS, 1, problem.seed), Fold.whole(rows)
    )


def _shortlist(
    validator: CrossValidator, recipes: Sequence[Member], probes: Sequence[int]
) -> Plan[list[Member]]:
    """The best recipe and the first linear one that is near it, each with its best penalty."""
    losses = yield from _losses(validator, recipes, probes)
    at = losses.mean(axis=2).argmin(axis=1)
    losses = losses[np.arange(len(recipes)), at]
    best = int(losses.mean(axis=1).argmin())
    near = np.flatnonzero(_about_as_good(losses, 0, CLEARLY_BEHIND)).tolist()
    linear = [place for place in near if recipes[place].model.name == "linear" and place != best]
    tuned = []
    for place in sorted({best, *linear[:1]}):
        others = _with_other_penalties(recipes[place])
        losses = (yield from _losses(validator, others, [probes[at[place]]]))[:, 0]
        tuned.append(others[int(_about_as_good(losses, 0).argmax())])
    return tuned


def _with_other_penalties(recipe: Member) -> list[Member]:
    if (alpha := recipe.model.get("alpha")) is None:
        return [recipe]
    alphas = (round(alpha * step, 9) for step in PENALTY_STEPS)
    models = (recipe.model.without("alpha").with_defaults(alpha=other) for other in alphas)
    return [recipe, *(replace(recipe, model=model) for model in models)]


def _losses(
    validator: CrossValidator, recipes: Sequence[Member], sizes: Sequence[int]
) -> Plan[np.ndarray]:
    """By recipe, size and row."""
    members, target = [replace(r, k=k) for r in recipes for k in sizes], validator.target
    results: dict[Member, MemberResult] = {}
    # Under `max_features`, members with different selectors would have to share the cap.
    for some in [[m] for m in members] if validator.problem.capped else [members]:
        results |= yield from member_results(validator, some)
    if len(results) < len(members):
        raise FitError("a selector left the panel without columns")
    held = validator.out_of_fold([results[member].output for member in members])
    outputs = [*map(target.rescale, held.outputs, target.fit_slopes(held), strict=True)]
    errors = target.row_losses(target.bounded(np.array(outputs)), validator.y)
    return (errors * held.shares).reshape(len(recipes), len(sizes), -1)


def _smoothed(losses: np.ndarray) -> np.ndarray:
    """A lucky dip is raised towards its larger neighbour. A steep fall is left as it is."""
    following = np.concatenate([losses[:, 1:], losses[:, -1:]], axis=1)
    dips = following.mean(axis=2, keepdims=True) > losses.mean(axis=2, keepdims=True)
    return np.where(dips, (2 * losses + following) / 3, losses)


def _chance_loss(validator: CrossValidator) -> float:
    target, held = validator.target, validator.out_of_fold([])
    mean = np.average(target.ideal(validator.y), 0, validator.weights)
    return float((target.row_losses(mean, validator.y) * held.shares).mean())


def _about_as_good(
    losses: np.ndarray, chance: float, errors: float = STANDARD_ERRORS
) -> np.ndarray:
    """Which candidates are within reach of the best. `losses` has a row for each."""
    best = losses[losses.mean(axis=1).argmin()]
    behind = losses - best
    noise = errors * behind.std(axis=1) / losses.shape[1] ** 0.5
    trifle = min(OF_GAIN * (chance - best.mean()), OF_LOSS * best.mean())
    return behind.mean(axis=1) <= np.maximum(noise, trifle)

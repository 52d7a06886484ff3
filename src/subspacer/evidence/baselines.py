"""The plain models that a winner should beat, each tuned inside the fold that it is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspacer.budget import Deadline
from subspacer.data.folds import Fold, make_folds, set_aside
from subspacer.design import Design, K, Member, Spec
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.ensembles import evaluate, predict
from subspacer.engine.jobs import Predict
from subspacer.engine.members import member_results
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Plan, PlanHandle, Runner
from subspacer.errors import OutOfTime
from subspacer.evidence.estimate import OuterFold
from subspacer.metrics import named_metric
from subspacer.models import MODELS
from subspacer.models.boosting import EARLY_STOPPING_ROWS
from subspacer.records import Trial
from subspacer.sampling import size_with_enough_rare_rows
from subspacer.targets.outputs import Predictions

# On a wide table the trees get the best columns by the F test: about one for each row, and
# fewer when time is short.
BOOSTED_COLUMNS, FEWEST_BOOSTED_COLUMNS = (100, 500), 25
TUNING_FOLDS, MOST_TUNING_ROWS = 3, 5000
FITS_TO_TUNE = 4
# Spelled as the search's first boosted trees are on a tall table, so that they are cached.
_EARLY_STOPPED = Spec.of(
    "lightgbm", learning_rate=0.12, leaves=16, features=0.7, leaf=10, rounds="auto"
)
Results = dict[OuterFold, PlanHandle[Predictions]]


@dataclass(frozen=True)
class Baseline:
    """`ladder` runs from the most cautious member to the boldest. Tuning begins at `start`."""

    ladder: Sequence[Member]
    start: int = 0
    narrows: bool = False

    @property
    def usual(self) -> Member:
        return self.ladder[self.start]

    def narrowed(self) -> Baseline | None:
        """The same on half as many columns, if it selects columns and has some to spare."""
        if not (self.narrows and isinstance(k := self.usual.k, int)):
            return None
        if k // 2 < FEWEST_BOOSTED_COLUMNS:
            return None
        return replace(self, ladder=[replace(member, k=k // 2) for member in self.ladder])


def baselines_for(problem: Problem, rows: int) -> dict[str, Baseline]:
    def members(k: K, models: Sequence[Spec]) -> list[Member]:
        return [Member(Spec("anova"), k, model) for model in models]

    width, powers = problem.width, range(7, -4, -1)
    linear = members("all", [Spec.of("linear", alpha=10.0**power) for power in powers])
    k: K = (
        "all" if width <= BOOSTED_COLUMNS[0] else min(int(np.clip(rows, *BOOSTED_COLUMNS)), width)
    )
    thin = {"features": 0.3, "bins": 31} if width > 100 else {}
    if rows >= EARLY_STOPPING_ROWS:
        trees = Baseline(members(k, [Spec.of("lightgbm", **dict(_EARLY_STOPPED.options) | thin)]))
    else:
        shape = {"learning_rate": 0.1, "leaves": int(np.clip(rows // 50, 3, 16)), **thin}
        rounds = [Spec.of("lightgbm", rounds=count, **shape) for count in (1, 4, 12, 35, 100, 300)]
        trees = Baseline(members(k, rounds), 3)
    start = powers.index(int(np.clip(np.log10(width) - 0.5, 0, 3)))
    baselines = {"linear": Baseline(linear, start), "boosted_trees": replace(trees, narrows=True)}
    if problem.look.spectra:
        counts = [count for count in MODELS["pls"].ladders["components"] if count < rows / 2]
        pls = [Spec.of("pls", components=count, scale="shared") for count in counts or [1]]
        baselines["pls"] = Baseline(members("all", pls), min(6, len(pls) - 1))
    if kept := len(problem.table.keep):
        # Every ranking begins with the kept columns. Trees take over if their effects are curved,
        # or the winner would be credited with that.
        straight = [Spec.of("linear", alpha=alpha) for alpha in (1000, 30, 1)]
        curved = [Spec.of("lightgbm", learning_rate=0.1, leaves=4, rounds=n) for n in (50, 200)]
        baselines["kept"] = Baseline(members(kept, straight + curved), 2)
    return baselines


def run_baseline(
    baseline: Baseline, runner: Runner, outer: Sequence[OuterFold], deadline: Deadline
) -> Results:
    """Its predictions in each outer fold. With too little time it is tuned on a single split."""
    problem, rows = runner.problem, len(outer[-1].fold.train)

    def seconds(rows: int, fits: float) -> float:
        likely = baseline.ladder[min(baseline.start + 1, len(baseline.ladder) - 1)]
        return runner.costs.member(likely, rows) * fits * len(outer) / runner.workers.count

    everything = np.arange(problem.width, dtype=np.int32)
    cached = Predict(outer[-1].refits[-1], baseline.usual.model, everything).key in runner.cache
    refitting = seconds(rows, len(outer[-1].refits) * (not cached))
    tuning = seconds(min(rows, MOST_TUNING_ROWS), FITS_TO_TUNE * (len(baseline.ladder) > 1))
    if refitting + tuning > deadline.left and (narrower := baseline.narrowed()):
        return run_baseline(narrower, runner, outer, deadline)
    thorough = rows < EARLY_STOPPING_ROWS and refitting + TUNING_FOLDS * tuning < deadline.left
    plans = [_tuned_and_scored(problem, baseline, one, thorough) for one in outer]
    if not deadline.allows(refitting + tuning):
        late = OutOfTime("it would take too long")
        return {o: PlanHandle(p, done=True, error=late) for o, p in zip(outer, plans, strict=True)}
    handles = runner.run_all(plans, deadline.with_grace)
    return dict(zip(outer, handles, strict=True))


def tuned_on(
    problem: Problem, baseline: Baseline, rows: np.ndarray, *, thorough: bool = True
) -> Plan[tuple[CrossValidator, Trial]]:
    """The baseline as a finished trial, tuned on these rows alone."""
    table, problem = problem.table, replace(problem, max_features=None, calibrate=False)
    size = size_with_enough_rare_rows(table.target.strata(table.y[rows]), MOST_TUNING_ROWS)
    some = rows if size == len(rows) else set_aside(table, rows, size, problem.seed).train
    folds = make_folds(table, some, TUNING_FOLDS, 1, problem.seed)
    validator = CrossValidator(problem, folds if thorough else folds[-1:], Fold.whole(rows))
    member = (
        baseline.usual if len(baseline.ladder) == 1 else (yield from _tuned(validator, baseline))
    )
    trial = yield from evaluate(
        validator, Trial(Design((member,), Spec("soft")), "fixed"), scored=False
    )
    return validator, trial


def _tuned_and_scored(
    problem: Problem, baseline: Baseline, outer: OuterFold, thorough: bool
) -> Plan[Predictions]:
    validator, trial = yield from tuned_on(problem, baseline, outer.fold.train, thorough=thorough)
    parts = []
    for refit in outer.refits:
        parts.append((yield from predict(validator, trial, refit)))
    return outer.in_order(parts)


def _tuned(validator: CrossValidator, baseline: Baseline) -> Plan[Member]:
    """Walk along the ladder for as long as log loss or squared error falls."""
    smooth = replace(validator.target, chosen_metric=named_metric(validator.target.smooth_scoring))

    def merit(rung: int) -> Plan[float]:
        if not 0 <= rung < len(baseline.ladder):
            return -np.inf
        (result,) = (yield from member_results(validator, [baseline.ladder[rung]])).values()
        return smooth.score(validator.y, result.output, validator.weights)

    rung, best = baseline.start, (yield from merit(baseline.start))
    for step in (-1, 1):
        while (following := (yield from merit(rung + step))) > best:
            rung, best = rung + step, following
    return baseline.ladder[rung]

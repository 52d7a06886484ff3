"""A target that is the time to an event, which some rows did not reach.

`y` is signed as `hazards.py` says. A member's output is one column of risks. The model's output
has the risk, and then the chance of being free of the event at each of `times`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata

from subspacer import stock
from subspacer.errors import UserError, suggest
from subspacer.hazards import RiskSets, brier_terms, had_event, structured
from subspacer.metrics import Weights, named_metric
from subspacer.records import Combiner
from subspacer.stock.answers import survival_at, survival_column
from subspacer.stock.functions import compose
from subspacer.targets import survival_measures
from subspacer.targets.base import Guess, Scoring
from subspacer.targets.measures import Statistic
from subspacer.targets.outputs import MemberTraits, OutOfFold, Predictions
from subspacer.targets.regression import NEAR_IN_RANK, Regression

BRIER = "neg_integrated_brier_score"
SCORINGS = ("concordance", BRIER, "neg_log_partial_likelihood")
FEWEST_EVENTS, MOST_KNOTS = 5, 100
LEAST_EXPECTED = 0.02
SLOPES = (0.01, 6.0)  # Per standard deviation. Always positive, so that no order is reversed.
NO_CURVE = ((0.0,), (np.log(2),))  # With no rows to learn from, survival is a half.


@dataclass(frozen=True)
class Survival(Regression):
    """
    Attributes
    ----------
    event, event_value
        The column that says whether the event was seen, and the user's word for yes, if given.
    horizons
        The times at which survival is reported.
    grid
        The times that the Brier score is integrated over.
    """

    kind, takes, spares_kept, ratio_name = "survival", ("horizons",), True, "hazard ratio"
    default_scoring = any_scoring = "concordance"
    smooth_scoring = "neg_log_partial_likelihood"
    baseline_names = {"linear": "a tuned Cox model"}  # noqa: RUF012

    event: str = "event"
    event_value: str | None = None
    horizons: Sequence[float] = ()
    grid: Sequence[float] = ()

    def configured(self, settings: Mapping[str, Any]) -> Self:
        given = sorted(set(settings.get("horizons") or ()))
        return replace(super().configured(settings), horizons=tuple(given))

    @property
    def options(self) -> dict[str, Any]:
        lists = {"horizons": list(self.horizons), "grid": list(self.grid)}
        return {"event": self.event, "event_value": self.event_value, **lists}

    @property
    def reading(self) -> dict[str, Any]:
        named = {} if self.event_value is None else {"positive_class": self.event_value}
        return {"event": self.event, **named}

    @property
    def times(self) -> np.ndarray:
        return np.array([*self.horizons, *self.grid])

    def learned_from(self, y: np.ndarray) -> Self:
        if self.grid:
            return self
        if self.horizons and self.horizons[-1] > (last := abs(y).max()):
            raise UserError(
                f"`horizons` has {self.horizons[-1]:g}, but no row was followed beyond {last:g}. "
                f"Give earlier times, in the unit of {self.name!r}."
            )
        seen = abs(y[had_event(y)])
        quartiles = {float(f"{time:.3g}") for time in np.quantile(seen, [0.25, 0.5, 0.75])}
        grid = np.unique(np.quantile(seen, np.linspace(0.1, 0.9, 9))).tolist()
        return replace(
            self,
            horizons=self.horizons or tuple(sorted(quartiles - {0} or {1.0})),
            grid=tuple(grid),
        )

    def ideal(self, y: np.ndarray) -> np.ndarray:
        """Peto's rank scores: the chance that another row outlasts this one, less the reverse."""
        sets = RiskSets(y)
        return ((1 + sets.events) * sets.kaplan_meier(abs(y)) - 1)[:, None]

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        """The log-rank scores: a row's event, less the events expected of any row in its time."""
        sets = RiskSets(y)
        return (sets.events - sets.expected(np.zeros(len(y))))[:, None]

    def take(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A method for numbers learns the rank scores. They are bounded, and rise with the risk."""
        return super().take(self.ideal(y)[:, 0])

    def outcome(self, y: np.ndarray) -> np.ndarray:
        return y

    def residuals(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Near the members' mean, their squares follow the partial likelihood's loss."""
        sets, mean = RiskSets(y), outputs.mean(axis=0)[:, 0]
        expected = sets.expected(mean)
        root = np.sqrt(expected.clip(LEAST_EXPECTED))
        return (root * (outputs[..., 0] - mean) + (expected - sets.events) / root)[..., None]

    def row_losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return RiskSets(y).row_losses(outputs[..., 0] + np.zeros(len(y)))

    def strata(self, y: np.ndarray) -> np.ndarray:
        return (~had_event(y)).astype(np.intp)

    def check(self, y: np.ndarray) -> list[str]:
        if (count := had_event(y).sum()) < FEWEST_EVENTS:
            raise UserError(
                f"Too few events: {count} rows have one, and a study needs {FEWEST_EVENTS}."
            )
        return []

    def most_folds(self, y: np.ndarray) -> int:
        return int(had_event(y).sum())

    def rarest_count(self, y: np.ndarray, unit: np.ndarray) -> int:
        return max(len(np.unique(unit[had_event(y)])), 1)

    def unit(self, y: np.ndarray) -> float:
        return 1.0

    def model_ladders(self, y: np.ndarray) -> dict[str, tuple[Any, ...]]:
        return {}

    def more_of(self, contrast: int) -> str:
        return "higher risk"

    def is_near_copy(self, values: np.ndarray, y: np.ndarray) -> bool:
        return bool(np.corrcoef(rankdata(values), rankdata(abs(y)))[0, 1] ** 2 >= NEAR_IN_RANK)

    def scored_by(self, scoring: Scoring) -> Self:
        if callable(scoring):
            return super().scored_by(scoring)
        if scoring and scoring not in SCORINGS:
            hint = suggest(scoring, SCORINGS)
            raise UserError(f"The scoring {scoring!r} does not suit survival. {hint}")
        return replace(self, chosen_metric=named_metric(scoring or self.default_scoring))

    def score(
        self, y: np.ndarray, output: np.ndarray, weights: Weights = None, labels: Any = None
    ) -> float:
        if self.metric.name != BRIER:
            return super().score(y, output, weights, labels)
        if output.shape[1] == 1 or not len(y):  # Risks alone say nothing of survival.
            return np.nan
        return -float(np.average(self._integrated(y, output, weights), weights=weights))

    def _integrated(self, y: np.ndarray, output: np.ndarray, weights: Weights) -> np.ndarray:
        grid = np.array(self.grid)
        terms = brier_terms(y, output[:, -len(grid) :], grid, weights)
        return np.trapezoid(terms, grid) / np.ptp(grid) if len(grid) > 1 else terms[:, 0]

    def replayed(self, y: np.ndarray, output: np.ndarray, labels: Any) -> tuple[Any, np.ndarray]:
        return super().replayed(y, output, labels)[0], structured(y)

    @property
    def learned_guesses(self) -> Sequence[Guess]:
        return [lambda y, weights: np.append(0.0, RiskSets(y, weights).kaplan_meier(self.times))]

    def has_heavy_tails(self, y: np.ndarray, output: np.ndarray) -> bool:
        return False

    def diagnostics(
        self, y: np.ndarray, output: np.ndarray, weights: Weights, labels: Any
    ) -> dict[str, Any]:
        return {
            "time": self.name,
            "risk_groups": [*survival_measures.risk_groups(y, output[:, 0], weights)],
            "horizons": [
                survival_measures.calibration_at(time, y, survival, weights)
                for time, survival in zip(self.horizons, output.T[1:], strict=False)
            ],
        }

    def measures(
        self, y: np.ndarray, predicted: Predictions, shares: np.ndarray
    ) -> list[Statistic]:
        output, count = predicted.output, len(self.horizons)
        by_horizon = brier_terms(y, output[:, 1 : 1 + count], self.times[:count], shares).T
        slope = _fit_slopes(y, output.T[:1], shares, (-SLOPES[1], SLOPES[1]))[0]
        return [
            survival_measures.brier(
                "integrated_brier_score", self._integrated(y, output, shares), shares
            ),
            *(
                survival_measures.brier("brier_score", terms, shares, f"at {time:g}")
                for time, terms in zip(self.horizons, by_horizon, strict=True)
            ),
            survival_measures.calibration_slope(y, output[:, 0], slope, shares),
        ]

    def adjusts(self, traits: MemberTraits, calibrate: bool) -> bool:
        return True

    def raw_members(self, traits: MemberTraits) -> np.ndarray:
        """Their risks come in all sizes."""
        return np.ones(len(traits.margins), dtype=bool)

    def fit_slopes(self, held: OutOfFold) -> np.ndarray:
        return _fit_slopes(held.y, held.outputs[..., 0], held.weights, SLOPES)

    def rescale(self, output: np.ndarray, slope: Any, *shifts: float) -> np.ndarray:
        return slope * output

    def rescale_steps(self, slope: float) -> stock.Steps:
        return [("calibrate", self.linear_model([[slope]], [0]))]

    def calibrated_alone(self, known: OutOfFold, output: np.ndarray) -> np.ndarray:
        alone, traits = Combiner((1.0,)), MemberTraits(np.zeros(1, dtype=bool))
        return self.finish(
            output, self.adjusted(alone, known, traits, True) if len(known.y) else alone
        )

    def adjusted(
        self, combiner: Combiner, pooled: OutOfFold, traits: MemberTraits, calibrate: bool
    ) -> Combiner:
        """The baseline hazard comes from out-of-fold risks, which spread as new rows' will."""
        slope, sets = float(self.fit_slopes(pooled)[0]), RiskSets(pooled.y, pooled.weights)
        hazard = sets.baseline_hazard(slope * pooled.outputs[0, :, 0])
        if not len(knots := np.flatnonzero(sets.deaths)):
            return combiner
        knots = knots[np.unique(np.linspace(0, len(knots) - 1, MOST_KNOTS).round().astype(int))]
        curve = tuple((0.0, *values[knots].tolist()) for values in (sets.times, hazard))
        return replace(combiner, calibration=(slope,), curve=curve)

    def finish(self, output: np.ndarray, combiner: Combiner) -> np.ndarray:
        return self._widened(super().finish(output, combiner)[:, 0], combiner.curve or NO_CURVE)

    def _widened(self, risks: np.ndarray, curve: Any) -> np.ndarray:
        return np.column_stack([risks, survival_at(risks, curve, self.times)])

    def final_steps(self, combiner: Combiner) -> stock.Steps:
        last = self.linear_model([combiner.calibration or (1.0,)], [0])
        last.baseline_hazard_ = np.array(combiner.curve or NO_CURVE)
        return [("predict", last)]

    def further_methods(self, predict: Callable[[Any], Any], last: Any) -> dict[str, Any]:
        usual = survival_at(np.zeros(1), last.baseline_hazard_, self.horizons)[0]
        to_the_hazard = compose(np.exp, partial(np.expand_dims, axis=1), partial(np.power, usual))
        return {
            "horizons_": list(self.horizons),
            "predict_survival": compose(predict, to_the_hazard),
        }

    def misfit(self, y: np.ndarray, output: np.ndarray) -> None:
        return None

    def output_of(self, estimator: Any, X: Any, present: np.ndarray | None = None) -> np.ndarray:
        risks, last = super().output_of(estimator, X), getattr(estimator, "steps", [[None]])[-1][-1]
        curve = getattr(last, "baseline_hazard_", None)
        return risks if curve is None else self._widened(risks[:, 0], curve)

    def linear_predictors(self, output: np.ndarray) -> dict[str, np.ndarray]:
        return {"risk (log hazard)": output[:, 0]}

    def truth_columns(self, y: np.ndarray) -> dict[str, np.ndarray]:
        return {"actual": abs(y), "event": had_event(y).astype(int)}

    def prediction_columns(self, predicted: Predictions) -> dict[str, np.ndarray]:
        names = ["prediction", *map(survival_column, self.horizons)]
        return dict(zip(names, predicted.output.T, strict=False))


def _fit_slopes(
    y: np.ndarray, risks: np.ndarray, weights: Weights, bounds: tuple[float, float]
) -> np.ndarray:
    """The Cox coefficient of each row of `risks` alone, by Newton's method on all at once."""
    sets, spread = RiskSets(y, weights), risks.std(axis=1, keepdims=True)
    spread[spread < 1e-12] = 1.0
    x, slopes = (risks - risks.mean(axis=1, keepdims=True)) / spread, np.zeros(len(risks))
    for _ in range(12):
        score, information = sets.score_and_information(x, slopes[:, None] * x)
        step = (score / information.clip(1e-9)).clip(-1, 1)
        before, slopes = slopes, (slopes + step).clip(*bounds)
        if abs(slopes - before).max() < 5e-3:
            break
    return slopes / spread[:, 0]

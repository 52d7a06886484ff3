"""The findings in plain words."""

import math
from collections.abc import Mapping, Sequence

from subspacer.data.table import Table
from subspacer.errors import listing, readable
from subspacer.evidence.stability import Stability
from subspacer.records import Comparison, Estimate

BASELINE_NAMES = {
    "dummy": "chance",
    "linear": "a tuned linear model",
    "boosted_trees": "boosted trees",
    "kept": "the kept columns alone",
}
NO_ESTIMATE = "There is no estimate. The cross-validation score is optimistic."
POOL_PREFERRED = (
    "An ensemble of the best members was chosen. A few trials scored higher, but by less than "
    "the noise."
)
HEAVY_TAILS = (
    "The target has a heavy tail: a few rows carry most of the error, so the interval is "
    "unreliable and new rows may be worse. Consider predicting its logarithm."
)


def _shown(table: Table, score: float) -> str:
    """Scorers negate a loss, which readers know without the sign."""
    return readable(abs(score) if table.target.metric.is_loss else score, 3)


def _lead(found: Comparison, sign: int = 1) -> str:
    low, high = sorted([sign * found.low, sign * found.high])
    return f"{readable(sign * found.difference, 2)} ({readable(low, 2)} to {readable(high, 2)})"


def on_score(
    table: Table,
    estimate: Estimate,
    baselines: Mapping[str, float | None],
    comparisons: Mapping[str, Comparison],
) -> list[str]:
    metric = table.target.metric
    ends = [estimate.low, estimate.high][:: -1 if metric.is_loss else 1]
    what = f"an error ({metric.label}) of" if metric.is_loss else f"{metric.label} of"
    sentences = [
        f"On new rows, expect {what} about {_shown(table, estimate.score)} "
        f"(95% interval {_shown(table, ends[0])} to {_shown(table, ends[1])})."
    ]
    scores = {
        name: score
        for name, score in baselines.items()
        if name in comparisons and score is not None
    }
    chance, found_nothing = scores.pop("dummy", -math.inf), False
    if (lead := comparisons.get("dummy")) and (found_nothing := lead.low <= 0):
        luck = f": its lead of {_lead(lead)} could be luck" * (lead.difference > 0)
        sentences.append(f"The winner is no better than chance ({_shown(table, chance)}){luck}.")
    elif lead:
        sentences.append(f"It is clearly above chance ({_shown(table, chance)}).")
    for name, score in scores.items():
        plain, lead = f"{BASELINE_NAMES[name]} ({_shown(table, score)})", comparisons[name]
        if score <= chance:  # Then it is no yardstick.
            sentences += [f"Nothing was found by {plain}."] * (not found_nothing)
        elif lead.high < 0:
            sentences.append(f"It is clearly behind {plain}, by {_lead(lead, -1)}.")
        elif found_nothing:
            continue
        elif lead.low > 0:
            sentences.append(f"It clearly beats {plain}, by {_lead(lead)}.")
        elif lead.difference > 0:
            sentences.append(f"It is ahead of {plain}, but a lead of {_lead(lead)} could be luck.")
        else:
            sentences.append(f"It is no better than {plain}.")
    if table.times is None and "date" in table.kinds:
        sentences.append(
            "The table has a date and `time` is not set, so the estimate is for rows like these, "
            "not for the future."
        )
    return sentences


def on_features(stability: Stability, names: Sequence[str]) -> str:
    """`names` are the stable columns, the best supported first."""
    if not stability.stable and stability.unbeaten:
        return (
            "Nothing is reliable: the columns that beat every shuffled decoy "
            f"({stability.unbeaten}) are too few to rule out luck."
        )
    if not stability.stable:
        return "Nothing is reliable: no column stands out from shuffled decoys under resampling."
    count = len(stability.stable)
    return (
        f"{count} {'columns hold' if count > 1 else 'column holds'} up under resampling "
        f"(estimated false discovery rate {100 * (stability.false_discovery_rate or 0):.2g}%): "
        f"{listing(names, 12)}."
    )

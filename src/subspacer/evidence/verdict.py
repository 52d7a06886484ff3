"""The findings in plain words."""

import math
from collections.abc import Mapping

from subspacer.data.table import Table
from subspacer.errors import readable
from subspacer.records import Comparison, Estimate

BASELINE_NAMES = {
    "dummy": "chance",
    "linear": "a tuned linear model",
    "boosted_trees": "boosted trees",
    "pls": "tuned PLS",
    "kept": "the kept columns alone",
}
NO_ESTIMATE = "There is no estimate. The cross-validation score is optimistic."
POOL_PREFERRED = (
    "An ensemble of the best members was chosen. A few trials scored higher, but by less than "
    "the noise."
)
NOT_THE_FUTURE = (
    "The table has a date and `time` is not set, so the estimate is for rows like these, "
    "not for the future."
)
HEAVY_TAILS = (
    "The target has a heavy tail: a few rows carry most of the error, so the interval is "
    "unreliable and new rows may be worse. Consider predicting its logarithm."
)


def baseline_name(table: Table, name: str) -> str:
    return table.target.baseline_names.get(name, BASELINE_NAMES[name])


def shown_score(table: Table, score: float) -> str:
    """Scorers negate a loss, which readers know without the sign."""
    return readable(abs(score) if table.target.metric.is_loss else score, 3)


def shown_lead(found: Comparison, sign: int = 1) -> str:
    low, high = sorted([sign * found.low, sign * found.high])
    return f"{readable(sign * found.difference, 2)} ({readable(low, 2)} to {readable(high, 2)})"


def with_interval(table: Table, estimate: Estimate, words: str = "") -> str:
    low, high = [estimate.low, estimate.high][:: -1 if table.target.metric.is_loss else 1]
    span = f"{shown_score(table, low)} to {shown_score(table, high)}"
    return f"{shown_score(table, estimate.score)} ({words}{span})"


def on_estimate(table: Table, estimate: Estimate) -> str:
    metric = table.target.metric
    what = f"an error ({metric.label}) of" if metric.is_loss else f"{metric.label} of"
    return f"On new rows, expect {what} about {with_interval(table, estimate, '95% interval ')}."


def on_baselines(
    table: Table,
    baselines: Mapping[str, float | None],
    comparisons: Mapping[str, Comparison],
    subject: str = "The winner",
) -> list[str]:
    sentences = []
    scores = {
        name: score
        for name, score in baselines.items()
        if name in comparisons and score is not None
    }
    chance, found_nothing = scores.pop("dummy", -math.inf), False
    if (lead := comparisons.get("dummy")) and (found_nothing := lead.low <= 0):
        luck = f": its lead of {shown_lead(lead)} could be luck" * (lead.difference > 0)
        sentences.append(
            f"{subject} is no better than chance ({shown_score(table, chance)}){luck}."
        )
    elif lead:
        sentences.append(f"{subject} is clearly better than chance ({shown_score(table, chance)}).")
    for name, score in scores.items():
        plain, lead = (
            f"{baseline_name(table, name)} ({shown_score(table, score)})",
            comparisons[name],
        )
        if score <= chance:  # Then it is no yardstick.
            sentences += [f"Nothing was found by {plain}."] * (not found_nothing)
        elif lead.high < 0:
            sentences.append(f"It is clearly behind {plain}, by {shown_lead(lead, -1)}.")
        elif found_nothing:
            continue
        elif lead.low > 0:
            sentences.append(f"It clearly beats {plain}, by {shown_lead(lead)}.")
        elif lead.difference > 0:
            sentences.append(
                f"It is ahead of {plain}, but a lead of {shown_lead(lead)} could be luck."
            )
        else:
            sentences.append(f"It is no better than {plain}.")
    return sentences

"""The findings in plain words."""

from collections.abc import Mapping, Sequence

from subspacer.data.table import Table
from subspacer.errors import listing, readable
from subspacer.evidence.stability import Stability
from subspacer.records import Estimate

BASELINE_NAMES = {"dummy": "chance", "linear": "a linear model", "boosted_trees": "boosted trees"}
POOL_PREFERRED = (
    "The pooled trial was chosen over slightly higher own scores, which are within its noise "
    "and owe more to luck."
)


def on_score(table: Table, estimate: Estimate, baselines: Mapping[str, float | None]) -> list[str]:
    sentences = [
        f"Expect {table.task.scoring} {readable(estimate.score)} on new rows "
        f"(95% interval {readable(estimate.low)} to {readable(estimate.high)})."
    ]
    scores = {name: score for name, score in baselines.items() if score is not None}
    chance = scores.pop("dummy", None)
    if chance is not None and estimate.low <= chance:
        sentences.append(
            f"The winner is no better than chance: the interval reaches down to {readable(chance)}."
        )
    for name, score in scores.items():
        plain = f"{BASELINE_NAMES[name]} on all columns ({readable(score)})"
        if estimate.score <= score or readable(estimate.score) == readable(score):
            sentences.append(f"The winner is no better than {plain}.")
        elif estimate.low <= score:
            sentences.append(f"It is ahead of {plain}, but within the interval.")
        else:
            sentences.append(f"It clearly beats {plain}.")
    if table.times is None and "date" in table.kinds:
        sentences.append(
            "The table has a date and `time` is not set, so the estimate is for rows like these, "
            "not for the future."
        )
    return sentences


def on_features(stability: Stability | None, names: Sequence[str]) -> str:
    """`names` are the stable columns, the best supported first."""
    if stability is None:
        return "There was no time to test the features; give a larger `time_budget`."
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

"""What a model of two classes will flag, in plain words."""

from collections.abc import Iterator

from subspacer.data.table import Table
from subspacer.errors import readable
from subspacer.records import Measure, Performance, Threshold
from subspacer.schema import Evidence

RARE_SHARE, LOW_RECALL = 0.25, 0.5
OF_THE_BEST_TRIAL = " These are the best single trial's, and a little optimistic."
HOW_TO_SET = (
    "Say what an error costs, as in --costs 1,{} (a false alarm, then a miss), or give "
    "`min_recall`, `min_precision` or `threshold`."
)


def _percent(share: float) -> str:
    return f"{readable(100 * share, 2 if share < 0.995 else 3)}%"


def _with_interval(measure: Measure) -> str:
    return f"{_percent(measure.value)} ({_percent(measure.low)} to {_percent(measure.high)})"


def on_flags(table: Table, threshold: Threshold, evidence: Evidence) -> Iterator[str]:
    target, found = table.target, evidence.performance
    if (positive := target.positive_class) is None:
        return
    rule, wanted = target.options.get("rule", ("", 0))
    share = float((table.y == target.classes.index(positive)).mean())
    cut = f"At a threshold of {readable(threshold if isinstance(threshold, float) else 0.5, 3)}"
    advice = HOW_TO_SET.format(round((1 - share) / share))
    measures = {measure.name: measure for measure in (found or Performance()).measures}
    if "flagged_share" not in measures or "sensitivity" not in measures:
        if rule:
            yield f"{cut}, the model flags rows as {positive}. Its precision was not measured."
        elif threshold is None and share < RARE_SHARE:
            yield f"Class {positive} is rare, so the model may seldom predict it. {advice}"
        return
    recall, precision = measures["sensitivity"], measures.get("positive_predictive_value")
    rates = f"precision {_with_interval(precision)} and " if precision else ""
    cost = f", at a cost of {readable(measures['cost'].value, 3)} a row" if rule == "costs" else ""
    held = "cross-validated" if evidence.performance_is_optimistic else "held-out"
    yield (
        f"{cut}, the model flags about {_percent(measures['flagged_share'].value)} of rows as "
        f"{positive}, with {held} {rates}recall {_with_interval(recall)}{cost}."
    ) + OF_THE_BEST_TRIAL * evidence.performance_is_optimistic
    reached = {"min_recall": recall, "min_precision": precision}.get(rule)
    if rule.startswith("min_") and (reached is None or reached.high < wanted):
        yield f"That is short of `{rule}` {wanted:g}, which this model cannot reach."
    elif threshold is None and share < RARE_SHARE and recall.value < LOW_RECALL:
        yield f"So it misses most of them: {_percent(share)} of rows are {positive}. {advice}"

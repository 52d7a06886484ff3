"""Sensitivity, specificity, calibration and net benefit as sentences, a table and a plot."""

from collections.abc import Iterator

from subspacer.errors import readable
from subspacer.records import Measure, Performance
from subspacer.report.figures import BLUE, GREY, ORANGE, Figure, axes, line_trace
from subspacer.report.tables import Cell, Column, Table, number

# Each measure's name for readers, and what it means.
MEASURE_NAMES = {
    "sensitivity": ("Sensitivity", "The share of this class's rows that the model finds."),
    "specificity": ("Specificity", "The share of the other rows that it does not give this class."),
    "positive_predictive_value": (
        "Positive predictive value",
        "How often it is right when it predicts this class.",
    ),
    "negative_predictive_value": (
        "Negative predictive value",
        "How often it is right when it predicts the other class.",
    ),
    "flagged_share": ("Flagged", "The share of all rows that the model gives the positive class."),
    "cost": ("Cost per row", "The mean cost of its errors, by the study's `costs`."),
    "brier_score": ("Brier score", "The mean squared error of the probabilities. 0 is perfect."),
    "integrated_brier_score": (
        "Integrated Brier score",
        "The Brier score, averaged over the middle 80% of the event times.",
    ),
    "calibration_slope": (
        "Calibration slope",
        "1 is ideal. Below 1 the predictions are too extreme; above 1, too cautious.",
    ),
    "calibration_intercept": (
        "Calibration intercept",
        "0 is ideal. Below 0 the predictions are too high on average; above 0, too low.",
    ),
}


def _shown(measure: Measure) -> str:
    value, low, high = (readable(n, 3) for n in (measure.value, measure.low, measure.high))
    return f"{value} ({low} to {high})"


def _percent(measure: Measure) -> str:
    def share(value: float) -> str:
        """Only a flawless rate is shown as 0% or 100%."""
        return f"{value:.{2 if 0 < min(value, 1 - value) <= 0.005 else 0}%}"

    return f"{share(measure.value)} ({share(measure.low)} to {share(measure.high)})"


def performance_sentences(found: Performance) -> list[str]:
    """At most two: one on the classes that are found, and one on calibration."""
    return [*_on_rates(found), *_on_calibration(found)]


def _on_rates(found: Performance) -> Iterator[str]:
    recalls = [measure for measure in found.measures if measure.name == "sensitivity"]
    if not recalls:
        return
    worst, best = (pick(recalls, key=lambda measure: measure.value) for pick in (min, max))
    start = f"Sensitivity is {_percent(worst)} for class {worst.of_class}"
    if len(recalls) == 1:
        others = [
            m for m in found.measures if (m.name, m.of_class) == ("specificity", worst.of_class)
        ]
        yield start + "".join(f", and specificity {_percent(other)}" for other in others) + "."
    elif worst.value == best.value:
        yield f"{start}, and the same for the other classes."
    else:
        yield f"{start}, the lowest, and {_percent(best)} for class {best.of_class}, the highest."


def _on_calibration(found: Performance) -> Iterator[str]:
    figures, faults = [], []
    for word, ideal, below, above in (
        ("slope", 1, "too extreme", "too cautious"),
        ("intercept", 0, "too high on average", "too low on average"),
    ):
        for measure in (m for m in found.measures if m.name == f"calibration_{word}"):
            figures.append(f"{word} {_shown(measure)}")
            faults += [below] * (measure.high < ideal) + [above] * (measure.low > ideal)
    if faults:
        yield f"The predictions are {' and '.join(faults)}: calibration {', '.join(figures)}."
    elif figures:
        yield f"Calibration shows no clear fault: {', '.join(figures)}."


def performance_table(found: Performance, name: str = "performance") -> Table:
    timed = any(measure.name == "integrated_brier_score" for measure in found.measures)
    columns = [
        Column("Measure"),
        Column("Time" if timed else "Class", kind="name"),
        Column("Value", kind="number"),
        Column("95% interval", kind="number"),
    ]
    rows = [
        [
            Cell(MEASURE_NAMES[measure.name][0]),
            Cell(measure.of_class or ""),
            number(measure.value, 3),
            Cell(f"{readable(measure.low, 3)} to {readable(measure.high, 3)}", measure.low),
        ]
        for measure in found.measures
    ]
    note = ""
    if left_out := ", ".join(MEASURE_NAMES[name][0].lower() for name in found.undefined):
        note = (
            f"Left out where these rows give no value: {left_out}. A rate needs rows to count, "
            "and calibration needs predictions that vary and classes that overlap."
        )
    terms = dict(MEASURE_NAMES[measure.name] for measure in found.measures)
    return Table(name, "measures", columns, rows, note=note, terms=terms)


def net_benefit_figures(found: Performance | None) -> list[Figure]:
    """The decision curve, or nothing if there is none."""
    if found is None or (curve := found.net_benefit) is None:
        return []
    x, top = curve.thresholds, max(*curve.high[:10], curve.treat_all[0])
    band = line_trace([*x, *x[::-1]], [*curve.high, *curve.low[::-1]], "", BLUE, width=0)
    shading = {"fill": "toself", "opacity": 0.3, "hoverinfo": "skip"}
    figure = Figure(
        "Net benefit",
        "True positives per row, less false positives weighted by the odds of the threshold. The "
        "model helps where it lies above both other lines. The band is its 95% interval.",
        [
            band | shading,
            line_trace(x, curve.model, "model", BLUE),
            line_trace(x, curve.treat_all, "treat all", ORANGE),
            line_trace([x[0], x[-1]], [0, 0], "treat none", GREY, dash="dot"),
        ],
        # Treating all falls steeply, and would flatten the rest.
        axes("threshold probability", "net benefit", yaxis={"range": [-0.2 * top, 1.05 * top]}),
    )
    return [figure]

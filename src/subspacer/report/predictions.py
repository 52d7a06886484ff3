"""The plots of held-out predictions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from subspacer.report.figures import (
    BLUE,
    GREY,
    PALETTE,
    Figure,
    Trace,
    axes,
    axis_title,
    dot_trace,
    line_trace,
    row_axes,
    wrapped,
)

MOST_NAMED_CLASSES, MOST_COUNTED_CLASSES = 30, 8


def prediction_figures(plots: Mapping[str, Any]) -> Iterator[Figure]:
    if "predicted" in plots:
        yield from _on_values(plots["predicted"], plots["actual"])
    if curves := plots.get("curves"):
        yield from _on_probabilities(curves)
    if "risk_groups" in plots:
        yield from _on_survival(plots["time"], plots["risk_groups"], plots["horizons"])
    if classes := plots.get("classes"):
        yield _confusion(classes, plots["confusion"])


def _guide(x: Any, y: Any) -> Trace:
    return line_trace(x, y, "", GREY, dash="dot") | {"hoverinfo": "skip"}


def _on_values(predicted: list[float], actual: list[float]) -> Iterator[Figure]:
    ends = [min(predicted), max(predicted)]
    residuals = (np.array(actual) - predicted).tolist()
    yield Figure(
        "Predicted against actual",
        "Perfect predictions lie on the line.",
        [dot_trace(predicted, actual, ""), _guide(ends, ends)],
        axes("predicted", "actual", {"nticks": 6}),
    )
    yield Figure(
        "Residuals",
        "A pattern here is something that the model has missed.",
        [dot_trace(predicted, residuals, ""), _guide(ends, [0, 0])],
        axes("predicted", "actual minus predicted", {"nticks": 6}),
    )


def _on_probabilities(curves: Sequence[Mapping[str, Any]]) -> Iterator[Figure]:
    rocs, calibrations, diagonal = [], [], _guide([0, 1], [0, 1])
    for curve, colour in zip(curves, cycle(PALETTE)):
        (false, true), (stated, observed) = curve["roc"], curve["calibration"]
        rocs.append(line_trace(false, true, curve["label"], colour))
        calibrations.append(
            dot_trace(stated, observed, curve["label"], colour, mode="lines+markers")
        )
    yield Figure(
        "ROC",
        "For each named class, the share of its rows that are found against the share of the other "
        "rows that are wrongly flagged, as the threshold moves. The dotted line is guessing.",
        [*rocs, diagonal],
        axes("false positive rate", "true positive rate"),
    )
    yield Figure(
        "Calibration",
        "Probabilities that mean what they say lie on the line.",
        [*calibrations, diagonal],
        axes("predicted probability", "observed share"),
    )


def _on_survival(
    time: str, groups: Sequence[Mapping[str, Any]], horizons: Sequence[Mapping[str, Any]]
) -> Iterator[Figure]:
    whole = {"range": [-0.02, 1.02]}
    yield Figure(
        "Survival by predicted risk",
        "Kaplan-Meier curves of rows that were held out when their risk was predicted. The further "
        "apart the curves are, the better the model tells the rows apart.",
        [
            line_trace(group["times"], group["survival"], group["label"], colour, shape="hv")
            for group, colour in zip(groups, (BLUE, GREY, PALETTE[1]), strict=False)
        ],
        axes(time, "share without the event", yaxis=whole),
    )
    points = [
        dot_trace(
            at["predicted"], at["observed"], f"at {at['time']:g}", colour, mode="lines+markers"
        )
        for at, colour in zip(horizons, cycle(PALETTE))
    ]
    yield Figure(
        "Calibration at the horizons",
        "Each point is a group of rows with like predictions. Probabilities that mean what they "
        "say lie on the line.",
        [*points, _guide([0, 1], [0, 1])],
        axes("predicted survival", "observed survival (Kaplan-Meier)", whole, whole),
    )


def _confusion(classes: Sequence[str], counts: list[list[int]]) -> Figure:
    """Names that would not fit below the plot become numbers, which the caption explains."""
    caption, names = "Rows counted by actual and predicted class.", list(classes)
    if numbered := max(map(len, names)) * len(names) > 20:
        names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
    lines = 4 if len(names) <= 4 else 2 if len(names) <= 10 else 1
    labels = [wrapped(name, lines) for name in names]
    step = math.ceil(len(names) / MOST_NAMED_CLASSES)
    if step > 1 or any("…" in label for label in labels):
        caption += f" The classes are {'; '.join(names)}."
    places = list(range(0, len(names), math.ceil(len(names) / 8)))
    below = [str(place + 1) if numbered else labels[place] for place in places]
    layout = row_axes("predicted", labels[::step], {"tickvals": places, "ticktext": below})
    layout["xaxis"]["showgrid"], layout["height"] = False, max(240, layout["height"])
    layout["yaxis"] |= {
        "title": axis_title("actual"),
        "tickvals": list(range(0, len(names), step)),
        "range": [len(names) - 0.5, -0.5],
    }
    cells = {
        "type": "heatmap",
        "z": counts,
        "colorscale": [[0, "#f5f7fa"], [1, BLUE]],
        "zmin": 0,
        "showscale": False,
        "hovertemplate": "%{z} rows<extra></extra>",
        "texttemplate": "%{z}" if len(names) <= MOST_COUNTED_CLASSES else "",
    }
    return Figure("Confusion", caption, [cells], layout)

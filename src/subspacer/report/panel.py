"""The plots of the panel."""

from subspacer.report.figures import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    axes,
    dot_trace,
    line_trace,
    log_axis,
)
from subspacer.report.performance import net_benefit_figures
from subspacer.schema import Summary


def panel_figures(summary: Summary) -> list[Figure]:
    if not (panel := summary.panel) or not panel.curve:
        return []
    sizes, scores = map(list, zip(*panel.curve, strict=True))
    found = panel.estimate
    interval = {"array": [found.high - found.score], "arrayminus": [found.score - found.low]}
    data = [
        dot_trace(sizes, scores, "best of that size", BLUE, mode="lines+markers"),
        dot_trace([len(panel.features)], [found.score], "panel", error_y=interval)
        | {"marker": {"color": ORANGE, "size": 13, "symbol": "star"}},
    ]
    if summary.estimate:
        ends, level = [sizes[0], sizes[-1]], [summary.estimate.score] * 2
        data.append(line_trace(ends, level, "winner", GREY, dash="dash"))
    curve = Figure(
        "Score against columns",
        "Each point is scored on rows that had no part in choosing its columns. The panel's size "
        "was not read off this curve, and its estimate allows for that choice too.",
        data,
        axes("columns", summary.scoring, log_axis(sizes)),
    )
    return [curve, *net_benefit_figures(panel.performance)]

"""The plots of the panel."""

from subspacer.report.figures import (
    BLUE,
    GREY,
    Figure,
    axes,
    dot_trace,
    error_bars,
    line_trace,
    log_axis,
    star_trace,
)
from subspacer.report.performance import net_benefit_figures
from subspacer.report.scores import Scale
from subspacer.report.tables import Cell, Column, Table, number
from subspacer.schema import Panel, Summary


def hazard_ratio_table(panel: Panel) -> Table:
    meaning = (
        "The factor on the hazard for one unit more, with the other terms held fixed. Above 1 the "
        "event comes sooner. The ratios are shrunk towards 1, and have no intervals, since the "
        "same rows chose the columns."
    )
    columns = [Column("Term", kind="name"), Column("Hazard ratio", meaning, "number")]
    rows = [[Cell(term), number(ratio)] for term, ratio in panel.hazard_ratios.items()]
    return Table("hazard-ratios", "terms", columns, rows)


def panel_figures(summary: Summary) -> list[Figure]:
    if not (panel := summary.panel) or not panel.curve:
        return []
    scale, found = Scale.of(summary.scoring), panel.estimate
    sizes, values = [size for size, _ in panel.curve], [scale.value(s) for _, s in panel.curve]
    value = scale.value(found.score)
    interval = error_bars([value], [[scale.value(found.low), scale.value(found.high)]])
    data = [
        dot_trace(sizes, values, "best of that size", BLUE, mode="lines+markers"),
        star_trace(len(panel.features), value, "panel, with its 95% interval", error_y=interval),
    ]
    if summary.estimate:
        ends, level = [sizes[0], sizes[-1]], [scale.value(summary.estimate.score)] * 2
        data.append(line_trace(ends, level, "winner's estimate", GREY, dash="dash"))
    curve = Figure(
        "Score against columns",
        "Each point is scored on rows that had no part in choosing its columns. The panel's size "
        "was not read off this curve, and its estimate allows for that choice too.",
        data,
        axes("columns", scale.axis, log_axis(sizes)),
    )
    return [curve, *net_benefit_figures(panel.performance)]

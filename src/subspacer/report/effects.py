"""The plots of what mattered."""

from collections.abc import Iterator, Sequence

from subspacer.errors import readable
from subspacer.report.figures import (
    BLUE,
    GREY,
    Figure,
    dot_trace,
    error_bars,
    hover_text,
    padded,
    row_axes,
    upright_line,
    wrapped,
)
from subspacer.report.scores import Scale
from subspacer.schema import Effect

_TITLES = {
    "k": "k",
    "k_min": "Smallest k",
    "k_max": "Largest k",
    "n_k": "Number of values of k",
    "n_selectors": "Number of selectors",
    "svc_c": "SVC C",
}


def effect_figures(effects: Sequence[Effect], scale: Scale) -> Iterator[Figure]:
    """One plot for each choice that has levels. All have one scale, so that they compare."""
    levels = [level for effect in effects for level in effect.levels]
    ends = [scale.value(end) for level in levels for end in (level.low, level.high, 0)]
    for effect in (effect for effect in effects if effect.levels):
        values = [scale.value(level.difference) for level in effect.levels]
        spans = [sorted(map(scale.value, (level.low, level.high))) for level in effect.levels]
        texts = [
            f"{hover_text(level.value)}: {readable(value, 2)} ({readable(low, 2)} to "
            f"{readable(high, 2)})<br>from {level.trials:,} trials"
            for level, value, (low, high) in zip(effect.levels, values, spans, strict=True)
        ]
        dots = dot_trace(
            values,
            list(range(len(values))),
            "",
            BLUE if effect.clear else GREY,
            error_x=error_bars(values, spans),
            text=texts,
            hoverinfo="text",
        )
        layout = row_axes(
            f"{scale.label} minus the best's",
            [wrapped(level.value) for level in effect.levels],
            {"range": padded(ends)},
            shapes=[upright_line(0, GREY)],
        )
        layout["margin"]["l"] = 110  # The same in each plot, so that their axes line up.
        words = effect.choice.replace("_", " ")
        yield Figure(_TITLES.get(effect.choice, words[:1].upper() + words[1:]), "", [dots], layout)

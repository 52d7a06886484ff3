"""The parts that every plot is made of, as Plotly figure descriptions.

Each plot must be legible at 330 pixels, which is a phone or half of an A4 page.
"""

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

BLUE, ORANGE, GREY = "#2563a8", "#d9730d", "#8a93a0"
PALETTE = (BLUE, ORANGE, "#2a9d6f", "#b5377f", "#7a5cc2", "#8c6d31", "#1fa3c4", "#c93c32", GREY)
LINE_LENGTH, LINE_HEIGHT = 20, 15

Trace = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    data: list[Trace]
    layout: dict[str, Any]

    @property
    def legend(self) -> list[tuple[str, str, str]]:
        """Each named trace's name, colour and shape. The page draws it, so long names can wrap."""
        entries = []
        for trace in self.data:
            if name := trace.get("meta"):
                style = trace.get("marker") or trace["line"]
                shape = "line" if trace["mode"] == "lines" else style.get("symbol", "circle")
                entries.append((name, style["color"], shape))
        return entries


def wrapped(value: object, most_lines: int = 3, length: int = LINE_LENGTH) -> str:
    """A name as a Plotly label. Plotly reads tags in those, and users' names must stay text.

    One that is too long loses its middle, since long names often differ only at the end.
    """
    text = " ".join(str(value).split())
    if len(lines := textwrap.wrap(text, length)) > most_lines:
        if len(text) > (room := most_lines * length):
            text = f"{text[: room // 2]}…{text[room // 2 + 1 - room :]}"
        lines = [text[start : start + length] for start in range(0, len(text), length)]
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def hover_text(value: object) -> str:
    return wrapped(value, 8, 36)


def axis_title(text: str) -> dict[str, Any]:
    return {"text": wrapped(text, 3, 28), "standoff": 8, "font": {"size": 12}}


def axes(x: str, y: str, xaxis: Any = None, yaxis: Any = None, **layout: Any) -> dict[str, Any]:
    # A fixed range lets a finger on a plot scroll the page.
    shared = {"automargin": True, "gridcolor": "#e9ecf0", "zeroline": False, "fixedrange": True}
    return {
        "xaxis": shared | {"title": axis_title(x), "tickangle": 0} | (xaxis or {}),
        "yaxis": shared | {"title": axis_title(y)} | (yaxis or {}),
        "margin": {"t": 10, "r": 22, "b": 46, "l": 50, "pad": 4},
        "font": {"family": "system-ui, sans-serif", "size": 11},
        "hovermode": "closest",
        "showlegend": False,
        "height": 280,
        **layout,
    }


def row_axes(x: str, labels: Sequence[str], xaxis: Any = None, **layout: Any) -> dict[str, Any]:
    """A row for each label, from the top, at y = 0, 1, 2... The plot is as tall as they need.

    Rows go by position, so that labels which look like numbers, or are cut alike, stay apart.
    """
    lines = max(label.count("<br>") for label in labels) + 1
    rows = {
        "tickvals": list(range(len(labels))),
        "ticktext": list(labels),
        "range": [len(labels) - 0.5, -0.5],
        "showgrid": False,
    }
    height = (
        60
        + LINE_HEIGHT * axis_title(x)["text"].count("<br>")
        + len(labels) * (LINE_HEIGHT * lines + 6)
    )
    return axes(x, "", {"nticks": 5} | (xaxis or {}), rows, **{"height": height} | layout)


def log_axis(values: Sequence[int]) -> dict[str, Any]:
    low, high = max(1, min(values)), max(values)
    if high <= 4 * low:
        return {"tickformat": "d", "nticks": min(6, high - low + 2)}
    steps = (1, 2, 5) if high <= 200 * low and high < 2000 else (1, 3) if high <= 300 * low else [1]
    return {"type": "log", "tickvals": [step * 10**power for power in range(7) for step in steps]}


def padded(values: Sequence[float]) -> list[float]:
    """An axis range that holds the values, with room for a marker at each end."""
    pad = (max(values) - min(values)) * 0.07 or abs(values[0]) * 0.01 or 0.01
    low = min(values) - pad
    return [max(low, -pad / 2) if min(values) >= 0 else low, max(values) + pad]


def _trace(x: Any, y: Any, name: str, mode: str) -> Trace:
    names = {"name": hover_text(name), "meta": name, "hoverinfo": "x+y+text"}
    return {"type": "scatter", "mode": mode, "x": x, "y": y, **names}


def dot_trace(x: Any, y: Any, name: str, colour: str = BLUE, **trace: Any) -> Trace:
    marker = {"color": colour, "size": 5, "opacity": 0.7}
    return _trace(x, y, name, "markers") | {"marker": marker, **trace}


def star_trace(x: float, y: float, name: str, **trace: Any) -> Trace:
    marker = {"color": ORANGE, "size": 14, "symbol": "star", "line": {"color": "#fff", "width": 1}}
    return dot_trace([x], [y], name, marker=marker, cliponaxis=False, **trace)


def line_trace(x: Any, y: Any, name: str, colour: str = ORANGE, **line: Any) -> Trace:
    return _trace(x, y, name, "lines") | {"line": {"color": colour, **line}}


def upright_line(x: float, colour: str) -> dict[str, Any]:
    line = {"color": colour, "dash": "dot", "width": 1.5}
    return {"type": "line", "yref": "paper", "x0": x, "x1": x, "y0": 0, "y1": 1, "line": line}


def error_bars(values: Sequence[float], ends: Sequence[Sequence[float]]) -> dict[str, Any]:
    """From each value to its two ends, which may come in either order."""
    return {
        "array": [max(pair) - value for value, pair in zip(values, ends, strict=True)],
        "arrayminus": [value - min(pair) for value, pair in zip(values, ends, strict=True)],
        "thickness": 1.5,
    }

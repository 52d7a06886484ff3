"""The report's plots, as Plotly figure descriptions."""

import html
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from subspacer.records import Trial
from subspacer.schema import Summary, WinnerSummary

BLUE, ORANGE, GREY = "#2563a8", "#d9730d", "#8a93a0"
MAPPED_FEATURES = 40


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    data: list[dict[str, Any]]
    layout: dict[str, Any]
    wide: bool = False


def _text(value: object, most: int = 40) -> str:
    """Plotly reads tags in its labels, and users' names must stay text."""
    text = str(value)
    return html.escape(text if len(text) <= most else text[: most - 1] + "…", quote=False)


def axes(x: str, y: str, xaxis: Any = None, yaxis: Any = None, **layout: Any) -> dict[str, Any]:
    shared = {"automargin": True, "gridcolor": "#e9ecf0", "zeroline": False}
    return {
        "xaxis": shared | {"title": {"text": x}} | (xaxis or {}),
        "yaxis": shared | {"title": {"text": y, "standoff": 10}} | (yaxis or {}),
        "margin": {"t": 28, "r": 12, "b": 40, "l": 50},
        "legend": {"orientation": "h", "y": 1.0, "yanchor": "bottom"},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "height": 320,
        **layout,
    }


def _named_ticks(names: Sequence[object], **axis: Any) -> dict[str, Any]:
    """Positions with labels: names that look like numbers, or are cut alike, stay apart."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [_text(n) for n in names],
        "showgrid": False,
        **axis,
    }


def dot_trace(x: Any, y: Any, name: str, colour: str | None = BLUE, **trace: Any) -> dict[str, Any]:
    marker = {"color": colour, "size": 6, "opacity": 0.7}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "name": name,
        "marker": marker,
        **trace,
    }


def line_trace(
    x: Any, y: Any, name: str, colour: str | None = ORANGE, **line: Any
) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "name": name,
        "line": {"color": colour, **line},
    }


def _guide(x: Any, y: Any) -> dict[str, Any]:
    return line_trace(x, y, "", GREY, dash="dot") | {"showlegend": False, "hoverinfo": "skip"}


def _without_disasters(scores: Sequence[float]) -> dict[str, Any]:
    """An axis range that one terrible trial cannot flatten."""
    low, high = np.percentile(scores, 10 if len(scores) > 10 else 0), max(scores)
    pad = (high - low) * 0.08 or 0.01
    return {"range": [low - 2 * pad, high + pad]}


def log_axis(values: Sequence[int]) -> dict[str, Any]:
    rungs = [step * 10**power for power in range(7) for step in (1, 2, 5)]
    return (
        {"type": "log", "tickvals": rungs}
        if max(values) > 4 * min(values)
        else {"tickformat": "d", "nticks": min(8, max(values) - min(values) + 2)}
    )


def _best(summary: Summary) -> WinnerSummary:
    assert summary.best, "a report needs a winner"
    return summary.best


def search_figures(summary: Summary, trials: Sequence[Trial]) -> Iterator[Figure]:
    done = [trial for trial in trials if trial.score is not None]
    scores, metric = [trial.score or 0.0 for trial in done], summary.scoring
    numbers, labels = [t.number for t in done], [_text(t.description, 80) for t in done]
    zoom = _without_disasters(scores)
    yield Figure(
        "History",
        "Each complete trial's cross-validation score. The worst tenth may lie below the plot.",
        [
            dot_trace(numbers, scores, "trial", text=labels),
            line_trace(numbers, np.maximum.accumulate(scores).tolist(), "best so far", shape="hv"),
        ],
        axes("trial", metric, yaxis=zoom),
    )
    yield from _choices(done)
    yield from _members_against_ensemble(summary, trials[_best(summary).trial])
    yield from _score_by_k(done, summary)


def _choices(done: Sequence[Trial]) -> Iterator[Figure]:
    done = [trial for trial in done if trial.origin != "pool"]
    facets: dict[str, list[Any]] = {
        "model": [t.design.models[0].name for t in done],
        "selector": [t.design.selectors[0].name for t in done],
        "columns read": [t.n_features.bit_length() for t in done],
        "members": [len(t.members).bit_length() for t in done],
        "spacing": [t.params.get("spacing", "listed") for t in done],
        "voting": [t.design.voting.name for t in done],
    }
    ranks, shares = rankdata([trial.score for trial in done]), {}
    for name, values in facets.items():
        group = np.unique(values, return_inverse=True)[1]
        if 0 < group.max() < len(done) - 1 and ranks.var():
            explained = (np.bincount(group, ranks) / np.bincount(group))[group].var() / ranks.var()
            shares[name] = max(
                0.0, 1 - (1 - explained) * (len(done) - 1) / (len(done) - group.max() - 1)
            )
    if names := sorted(shares, key=shares.__getitem__):
        bars = {
            "type": "bar",
            "orientation": "h",
            "y": names,
            "x": [shares[n] for n in names],
            "marker": {"color": BLUE},
        }
        yield Figure(
            "Which choices mattered",
            "The share of the variance in the trials' ranks that each choice explains alone.",
            [bars],
            axes("share explained", "", {"tickformat": ".0%", "rangemode": "nonnegative"}),
        )


def _members_against_ensemble(summary: Summary, winner: Trial) -> Iterator[Figure]:
    families: defaultdict[str, list[float | None]] = defaultdict(list)
    for member in _best(summary).members:
        by = "model" if len(winner.design.models) > 1 else "selector"
        families[getattr(member, by)].append(member.score)

    def box(name: str, scores: Any, colour: str) -> dict[str, Any]:
        points = {"boxpoints": "all", "pointpos": 0, "marker": {"color": colour, "size": 5}}
        return {"type": "box", "name": _text(name), "y": list(scores), **points}

    boxes = [box(name, scores, BLUE) for name, scores in families.items()]
    level = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": winner.score,
        "y1": winner.score,
        "line": {"color": ORANGE, "dash": "dot"},
    }
    yield Figure(
        "Members against the ensemble",
        "Blue: each member's mean score alone. Orange: the ensemble fold by fold, and its mean.",
        [*boxes, box("ensemble", winner.fold_scores, ORANGE)],
        axes("", summary.scoring, showlegend=False, shapes=[level]),
    )


def _score_by_k(done: Sequence[Trial], summary: Summary) -> Iterator[Figure]:
    best: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for chosen in (c for trial in done for c in trial.members if c.score is not None):
        k = summary.columns if chosen.columns is None else len(chosen.columns)
        curve = best["all columns" if chosen.columns is None else chosen.member.selector.name]
        curve[k] = max(curve.get(k, -np.inf), chosen.score or 0.0)
    leading = sorted(best, key=lambda name: -len(best[name]))[:6]
    if leading:
        curves = [
            dot_trace(
                sorted(best[n]),
                [best[n][k] for k in sorted(best[n])],
                _text(n),
                None,
                mode="lines+markers",
            )
            for n in leading
        ]
        scores = [score for name in leading for score in best[name].values()]
        yield Figure(
            "Score against k",
            "The best single member at each subset size, by selector.",
            curves,
            axes(
                "k",
                summary.scoring,
                log_axis([k for n in leading for k in best[n]]),
                _without_disasters(scores),
                showlegend=True,
            ),
        )


def feature_map(summary: Summary) -> Figure:
    members = sorted(_best(summary).members, key=lambda member: -member.weight)
    read = set(summary.features)
    ranked = [row["feature"] for row in summary.feature_table if row["feature"] in read]
    features = (ranked or summary.features)[:MAPPED_FEATURES]
    names = [f"{m.model}, {m.selector} {m.k} ({m.weight:.0%})" for m in members]
    held = [set(member.features) for member in members]
    cells = {
        "type": "heatmap",
        "z": [[int(feature in subset) for feature in features] for subset in held],
        "colorscale": [[0, "#eef1f5"], [1, BLUE]],
        **{"zmin": 0, "zmax": 1, "xgap": 2, "ygap": 2, "showscale": False, "hoverinfo": "skip"},
    }
    shown = (
        f"the {len(features)} best supported of {len(read):,}"
        if len(features) < len(read)
        else "all"
    )
    return Figure(
        "Members by features",
        f"Which member reads which column ({shown}), with its share of the vote.",
        [cells],
        axes(
            "",
            "",
            _named_ticks(features, tickangle=-50),
            _named_ticks(names, autorange="reversed"),
            height=170 + 18 * len(members),
        ),
        wide=True,
    )


def prediction_figures(plots: Mapping[str, Any]) -> Iterator[Figure]:
    if "predicted" in plots:
        predicted, actual = plots["predicted"], plots["actual"]
        ends = [min(predicted), max(predicted)]
        residuals = (np.array(actual) - predicted).tolist()
        yield Figure(
            "Predicted against actual",
            "Perfect predictions lie on the line.",
            [dot_trace(predicted, actual, ""), _guide(ends, ends)],
            axes("predicted", "actual", showlegend=False),
        )
        yield Figure(
            "Residuals",
            "A pattern here is something that the model has missed.",
            [dot_trace(predicted, residuals, ""), _guide(ends, [0, 0])],
            axes("predicted", "actual minus predicted", showlegend=False),
        )
        return
    diagonal = _guide([0, 1], [0, 1])
    if curves := plots.get("curves"):
        lines = [
            line_trace(curve["roc"][0], curve["roc"][1], _text(curve["label"]), None)
            for curve in curves
        ]
        yield Figure(
            "ROC",
            "Each named class against the rest.",
            [*lines, diagonal],
            axes("false positive rate", "true positive rate", showlegend=True),
        )
        lines = [
            dot_trace(
                curve["calibration"][0],
                curve["calibration"][1],
                _text(curve["label"]),
                None,
                mode="lines+markers",
            )
            for curve in curves
        ]
        yield Figure(
            "Calibration",
            "Probabilities that mean what they say lie on the line.",
            [*lines, diagonal],
            axes("predicted probability", "observed share", showlegend=True),
        )
    if classes := plots.get("classes"):
        counts = {"texttemplate": "%{z}"} if len(classes) <= 15 else {}
        cells = {
            "type": "heatmap",
            "z": plots["confusion"],
            "colorscale": [[0, "#f5f7fa"], [1, BLUE]],
            "zmin": 0,
            "showscale": False,
            **counts,
        }
        yield Figure(
            "Confusion",
            "Rows counted by actual and predicted class.",
            [cells],
            axes(
                "predicted",
                "actual",
                _named_ticks(classes),
                _named_ticks(classes, autorange="reversed"),
            ),
        )

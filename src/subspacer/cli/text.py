"""How results read in a terminal."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from subspacer.errors import listing, readable
from subspacer.report.performance import performance_sentences
from subspacer.schema import Summary

Json = Mapping[str, Any]
SHOWN_COLUMNS, SHOWN_TERMS = 200, 16


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return readable(value)
    text = "" if value is None or value is False else "yes" if value is True else str(value)
    return _printable(text)


def _printable(text: str) -> str:
    """Control characters in a user's text must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def grid(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [header, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def paragraphs(*parts: str) -> str:
    return _printable("\n\n".join(filter(None, parts)))


def _ignored(reasons: Mapping[str, str]) -> str:
    return (
        reasons and f"Not used: {listing(f'{name} ({why})' for name, why in reasons.items())}."
    ) or ""


def opening(definition: Any, problem: Any) -> str:
    table, target = problem.table, problem.table.target
    positive = f", positive class {target.positive_class!r}" * (target.positive_class is not None)
    first = (
        f"Study {definition.name}: {target.kind} of {table.target.name!r}{positive}; "
        f"{len(table.y):,} rows, {problem.width:,} columns; "
        f"{target.metric.name} over {definition.folds} x {definition.repeats} folds."
    )
    ignored = _ignored({column.name: column.reason for column in table.ignored})
    return _printable("\n".join(filter(None, [first, ignored, *table.notes])))


def _headline(summary: Summary) -> str:
    counts = ", ".join(f"{count} {state}" for state, count in summary.trials.items() if count)
    lines = [
        f"{summary.name}: {summary.task}; trials: {counts or 'none'}; {summary.seconds:.0f} s",
        "",
        *summary.verdict,
        *summary.notes,
        "",
    ]
    facts = []
    if estimate := summary.estimate:
        span = f"{_cell(estimate.low)} to {_cell(estimate.high)}"
        facts.append(
            ("Estimate", f"{summary.scoring} {_cell(estimate.score)} (95% interval {span})")
        )
        facts.append(("Method", f"{estimate.method}: {estimate.detail}"))
    if baselines := summary.baselines:
        shown = (
            f"{n.replace('_', ' ')} {_cell(s) or 'did not finish'}" for n, s in baselines.items()
        )
        facts.append(("Baselines", ", ".join(shown)))
    if best := summary.best:
        facts += [
            ("CV score", f"{_cell(best.score)} (optimistic: it was used to pick the winner)"),
            ("Design", f"trial {best.trial}, {best.n_members} member(s): {best.design}"),
            (
                "Features",
                f"{len(summary.features):,} of {summary.columns:,}: "
                f"{listing(_by_support(summary))}",
            ),
        ]
    if panel := summary.panel:
        facts.append(("Panel", f"{panel.design}; `export --smallest` writes it"))
        if sum(len(equation.coefficients) for equation in panel.equations) <= SHOWN_TERMS:
            facts += [("Equation", str(equation)) for equation in panel.equations]
        else:
            facts.append(("Equation", "in the report"))
    return "\n".join(lines + [f"  {label:<13} {fact}" for label, fact in facts]).rstrip()


def _by_support(summary: Summary) -> Iterable[str]:
    leading = [row["feature"] for row in summary.feature_table if row["in_model"]]
    return dict.fromkeys([*leading, *summary.features])


def _fixed_designs(summary: Summary) -> str:
    def members(scores: Sequence[float | None]) -> str:
        known = [score for score in scores if score is not None]
        if len(known) > 6:
            return f"{len(known)} from {_cell(min(known))} to {_cell(max(known))}"
        return " ".join(map(_cell, known))

    rows = [
        (
            d.trial,
            {"pruned": "unfinished", "failed": "failed"}.get(d.state, d.score),
            members(d.member_scores),
            d.design,
        )
        for d in summary.fixed_designs
    ]
    failed = (d for d in summary.fixed_designs if d.state == "failed")
    lines = ["Fixed designs", grid(["trial", "score", "members alone", "design"], rows)]
    lines += [f"  Trial {d.trial} failed: {d.reason}." for d in failed]
    return "\n".join(lines) if rows else ""


def closing(summary: Summary, folder: Any) -> str:
    name = shlex.quote(summary.name)
    commands = [
        f"show {name}",
        f"export {name} -o best.pkl",
        "predict best.pkl new.csv -o predictions.csv",
        "ui",
    ]
    following = "\n".join(f"  subspacer {command}" for command in commands)
    report = os.path.relpath(folder / "report.html")
    return paragraphs(
        _headline(summary),
        _fixed_designs(summary),
        f"Report: {report}\nNext:\n{following}",
    )


def _on_predictions(summary: Summary) -> str:
    sentences = performance_sentences(summary.performance) if summary.performance else []
    if sentences and summary.performance_is_optimistic:
        sentences.append("These are a little optimistic: the winner was picked on the same rows.")
    return "\n".join(sentences)


def details(summary: Summary) -> str:
    if not summary.best:
        return paragraphs(_headline(summary))
    keys = ("trial", "score", "n_members", "n_features", "design")
    leaders = grid(
        ["trial", "CV score", "members", "columns", "design"],
        ([getattr(row, key) for key in keys] for row in summary.leaderboard),
    )
    members = grid(
        ["weight", "score", "model", "selector", "k", "features"],
        (
            [
                f"{m.weight:.0%}",
                m.score,
                m.spec["model"],
                m.selector,
                m.k,
                listing(m.features, 6),
            ]
            for m in summary.best.members
        ),
    )
    shown = ("feature", "stable", "q_value", "vote_share", "importance", "direction", "stand_ins")
    features = grid(shown, ([*map(row.get, shown)] for row in summary.feature_table[:20]))
    index = summary.stability_index
    return paragraphs(
        _headline(summary),
        _fixed_designs(summary),
        _on_predictions(summary),
        f"Leaderboard\n{leaders}",
        f"Members of the winner\n{members}",
        f"Features{'' if index is None else f' (stability index {index:.2f})'}\n{features}"
        if summary.feature_table
        else "",
        _ignored(summary.ignored),
    )


def studies(rows: Sequence[Json]) -> str:
    if not rows:
        return "There is no study in this folder. Start one with `subspacer run`."
    errors = (f"{r['name']}: {r['error']}" for r in rows if r["error"])
    table = grid(
        ["name", "task", "rows", "trials", "scoring", "estimate", "CV score"],
        (
            [
                r["name"],
                r["task"],
                r["rows"],
                None if r["error"] else sum(r["trials"].values()),
                r["scoring"],
                (r["estimate"] or {}).get("score"),
                r["score"],
            ]
            for r in rows
        ),
    )
    return paragraphs(table, *errors)


def inspection(found: Json) -> str:
    columns = found["columns"]
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(c["kind"] for c in columns).items())
    target = f" Target {found['target']!r}: {found['task']}." if found["target"] else ""
    rows = (
        [c["name"], c["kind"], c["missing"], c.get("reason") or c.get("detail")]
        for c in columns[:SHOWN_COLUMNS]
    )
    more = f"\n  and {len(columns) - SHOWN_COLUMNS:,} more; --json lists all" * (
        len(columns) > SHOWN_COLUMNS
    )
    return paragraphs(
        f"{found['rows']:,} rows, {len(columns):,} columns ({kinds}).{target}",
        grid(["column", "kind", "missing", ""], rows) + more,
        "\n".join(found["notes"]),
    )

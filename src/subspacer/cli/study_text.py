"""How a study reads in a terminal."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from subspacer.cli.text import grid, paragraphs, shown, span
from subspacer.errors import listing
from subspacer.schema import Summary
from subspacer.study.listing import Unreadable
from subspacer.study.overview import Overview

SHOWN_TERMS, EFFECTS_AFTER_A_RUN = 16, 3
TOO_FEW_TO_TELL = "What mattered: the study has too few comparable trials to tell."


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
        f"{target.metric.label} over {definition.folds} x {definition.repeats} folds."
    )
    ignored = _ignored({column.name: column.reason for column in table.ignored})
    return paragraphs("\n".join(filter(None, [first, ignored, *table.notes])))


def _headline(found: Overview) -> str:
    summary, is_error = found.summary, found.is_error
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
        score, ends = shown(estimate.score, is_error), span(estimate.low, estimate.high, is_error)
        facts.append(("Estimate", f"{found.metric} {score} (95% interval {ends})"))
        facts.append(("Method", f"{estimate.method}: {estimate.detail}"))
    if baselines := summary.baselines:
        scores = (
            f"{name.replace('_', ' ')} {shown(score, is_error) or 'did not finish'}"
            for name, score in baselines.items()
        )
        facts.append(("Baselines", ", ".join(scores)))
    if best := summary.best:
        score = f"{found.metric} {shown(best.score, is_error)}"
        facts += [
            ("CV score", f"{score} (optimistic: it was used to pick the winner)"),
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
        if ratios := [f"{term} {ratio:.4g}" for term, ratio in panel.hazard_ratios.items()]:
            facts.append(("Hazard ratios", f"{listing(ratios, SHOWN_TERMS)} (for one unit more)"))
    return "\n".join(lines + [f"  {label:<13} {fact}" for label, fact in facts]).rstrip()


def _by_support(summary: Summary) -> Iterable[str]:
    leading = [row["feature"] for row in summary.feature_table if row["in_model"]]
    return dict.fromkeys([*leading, *summary.features])


def _fixed_designs(found: Overview) -> str:
    summary, is_error = found.summary, found.is_error

    def members(scores: Sequence[float | None]) -> str:
        known = [score for score in scores if score is not None]
        if len(known) > 6:
            return f"{len(known)} from {span(min(known), max(known), is_error)}"
        return " ".join(shown(score, is_error) for score in known)

    rows = [
        (
            d.trial,
            {"pruned": "unfinished", "failed": "failed"}.get(d.state, shown(d.score, is_error)),
            members(d.member_scores),
            d.design,
        )
        for d in summary.fixed_designs
    ]
    failed = (d for d in summary.fixed_designs if d.state == "failed")
    lines = ["Fixed designs", grid(["trial", found.metric, "members alone", "design"], rows)]
    lines += [f"  Trial {d.trial} failed: {d.reason}." for d in failed]
    return "\n".join(lines) if rows else ""


def _what_mattered(sentences: Sequence[str]) -> str:
    return "\n  ".join(["What mattered", *sentences]) if sentences else ""


def closing(found: Overview, folder: Any) -> str:
    summary = found.summary
    clear = [effect.sentence for effect in summary.what_mattered if effect.clear]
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
        _headline(found),
        _fixed_designs(found),
        _what_mattered(clear[:EFFECTS_AFTER_A_RUN]),
        f"Report: {report}\nNext:\n{following}",
    )


def _on_predictions(found: Overview) -> str:
    sentences = list(found.on_performance)
    if sentences and found.summary.performance_is_optimistic:
        sentences.append("These are a little optimistic: the winner was picked on the same rows.")
    return "\n".join(sentences)


def _leaderboard(found: Overview) -> str:
    leaders, winner = found.summary.leaderboard, found.summary.best
    assert winner
    rows = (
        [row.trial, shown(row.score, found.is_error), row.n_members, row.n_features, row.design]
        for row in leaders
    )
    lines = [
        "Leaderboard" + " (lower is better)" * found.is_error,
        grid(["trial", f"CV {found.metric}", "members", "columns", "design"], rows),
    ]
    top = max(leaders, key=lambda row: row.score or 0)
    if winner.trial != leaders[0].trial:
        lines.append(
            f"  Trial {winner.trial} is the winner because those above it could not be fitted "
            "on all rows."
        )
    elif (top.score or 0) > (winner.score or 0):
        lines.append(
            f"  Trial {top.trial} scored better, but by less than the noise, so trial "
            f"{winner.trial} wins: it combines many models and owes less to luck."
        )
    return "\n".join(lines)


def details(found: Overview) -> str:
    summary, effects = found.summary, found.summary.what_mattered
    if not summary.best:
        return paragraphs(_headline(found))
    can_tell = any(effect.levels for effect in effects)
    members = grid(
        ["weight", found.metric, "model", "selector", "k", "features"],
        (
            [
                f"{m.weight:.0%}",
                shown(m.score, found.is_error),
                m.spec["model"],
                m.selector,
                m.k,
                listing(m.features, 6),
            ]
            for m in summary.best.members
        ),
    )
    keys: tuple[str, ...] = (
        "feature",
        "stable",
        "q_value",
        "vote_share",
        "importance",
        "direction",
        "stand_ins",
    )
    keys = (keys[0], "annotation", *keys[1:]) if summary.annotations else keys
    features = grid(keys, ([*map(row.get, keys)] for row in summary.feature_table[:20]))
    index = summary.stability_index
    return paragraphs(
        _headline(found),
        _fixed_designs(found),
        _on_predictions(found),
        _leaderboard(found),
        _what_mattered([effect.sentence for effect in effects]) if can_tell else TOO_FEW_TO_TELL,
        f"Members of the winner\n{members}",
        f"Features{'' if index is None else f' (stability index {index:.2f})'}\n{features}"
        if summary.feature_table
        else "",
        _ignored(summary.ignored),
    )


def _study_row(found: Overview | Unreadable) -> list[Any]:
    if isinstance(found, Unreadable):
        return [found.name, *[None] * 6]
    summary = found.summary
    scores = (shown(s.score, found.is_error) if s else "" for s in (summary.estimate, summary.best))
    trials = sum(summary.trials.values())
    return [summary.name, summary.task, summary.rows, trials, found.metric, *scores]


def studies(found: Sequence[Overview | Unreadable]) -> str:
    if not found:
        return "There is no study in this folder. Start one with `subspacer run`."
    header = ["name", "task", "rows", "trials", "scoring", "estimate", "CV score"]
    errors = (f"{one.name}: {one.error}" for one in found if isinstance(one, Unreadable))
    return paragraphs(grid(header, map(_study_row, found)), *errors)

"""The feature table: all that a study has learned about each column."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from subspacer.budget import Deadline
from subspacer.data.table import Table
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.runner import Runner
from subspacer.engine.subsets import columns_of, rankings, subsets
from subspacer.evidence import importance
from subspacer.evidence.feature_lists import FeatureLists
from subspacer.records import Trial
from subspacer.sampling import sample_rows
from subspacer.selectors.filters import standardised

STAND_IN_CORRELATION = 0.8
DETAILED_COLUMNS = 100
MOST_RANKED_SELECTORS, MOST_SPARSE_STAND_INS = 6, 500


def feature_table(
    validator: CrossValidator,
    runner: Runner,
    winner: Trial,
    lists: FeatureLists | None,
    panel: Sequence[str],
    importances: Callable[[np.ndarray], np.ndarray],
    deadline: Deadline,
) -> tuple[pd.DataFrame, float | None]:
    """The table, best supported column first, and the stability index of the winner's subsets.

    `importances` is asked for those of the winner's best supported columns.
    `deadline` is for the selectors' ranks on all rows.
    """
    assert winner.combiner
    table, width = validator.table, validator.problem.width
    members = [chosen.member for chosen in winner.members]
    by_fold = runner.run(subsets(validator.problem, members, validator.folds))
    unions = [validator.problem.columns_read(members, columns) for columns in by_fold]
    vote = np.zeros(width)
    final = columns_of(validator.problem, winner)
    for member, columns, weight in zip(members, final, winner.combiner.weights, strict=True):
        vote[validator.problem.inputs(member.transform, columns)] += weight
    leads = {entry.feature for entry in (lists and lists.signature) or ()}
    frame = pd.DataFrame(
        {
            "feature": table.names,
            **({"annotation": [c.annotation for c in table.columns]} if table.annotations else {}),
            "kind": table.kinds,
            "stable": np.isin(np.arange(width), lists.stable if lists else []),
            "q_value": lists.q_values if lists else np.nan,
            "p_value": lists.association.p_values if lists else np.nan,
            "frequency": lists.association.frequency if lists else np.nan,
            "in_signature": [name in leads for name in table.names],
            "signature_probability": lists.chances.clip(0, 1) if lists else np.nan,
            "in_panel": pd.Index(table.names).isin(panel),
            "in_model": vote > 0,
            "vote_share": vote / sum(winner.combiner.weights),
            "fold_frequency": np.bincount(np.concatenate(unions), minlength=width) / len(unions),
        }
    )
    frame["importance"] = np.nan
    frame = frame.assign(**_ranks(validator, runner, winner, deadline))
    frame["evidence"] = -frame["p_value"]
    leading = ["in_signature", "in_panel", "stable", "evidence", "vote_share", "fold_frequency"]
    best_rank = frame.filter(regex="^(rank) ").min(axis=1)
    frame = frame.loc[best_rank.sort_values(kind="stable").index]
    frame = frame.sort_values(leading, ascending=False, kind="stable")
    probed = frame.index[frame["in_model"]][: importance.MOST_COLUMNS].to_numpy()
    frame.loc[probed, "importance"] = importances(probed)
    # The winner's columns must not sink among thousands that show nothing.
    frame["notable"] = frame["stable"] | frame.index.isin(probed)
    order = ["in_signature", "stable", "in_panel", "notable", "evidence", "importance"]
    frame = frame.sort_values(order, ascending=False, kind="stable")
    frame = frame.drop(columns=["notable", "evidence"])
    frame = frame.join(_associations(table, frame.index[:DETAILED_COLUMNS].to_numpy()))
    frame[["direction", "stand_ins"]] = frame[["direction", "stand_ins"]].fillna("")
    return frame.reset_index(drop=True), stability_index(unions, width)


def _ranks(
    validator: CrossValidator, runner: Runner, winner: Trial, deadline: Deadline
) -> dict[str, Any]:
    selectors = list(dict.fromkeys(c.member.ranking for c in winner.members))[
        :MOST_RANKED_SELECTORS
    ]
    plans = [rankings([selector], [validator.whole]) for selector in selectors]
    columns: dict[str, Any] = {}
    for selector, handle in zip(selectors, runner.run_all(plans, deadline.with_grace), strict=True):
        if handle.value:
            ranking = handle.value[0][selector]
            place = np.argsort(ranking.order)
            unique = [other.name for other in selectors].count(selector.name) == 1
            columns[f"rank {selector.name if unique else selector}"] = place + 1
            if "boruta" in str(selector):
                ends = [ranking.natural, ranking.natural + ranking.tentative]
                verdicts = np.array(["confirmed", "tentative", "rejected"])
                columns["boruta"] = verdicts[np.searchsorted(ends, place, "right")]
    return columns


def _associations(table: Table, columns: np.ndarray) -> pd.DataFrame:
    """Each column's direction of effect, taken alone, and the columns that could replace it."""
    among = np.union1d(columns, table.worth_testing(MOST_SPARSE_STAND_INS))
    most, places = max(100, min(5000, 20_000_000 // len(among))), np.searchsorted(among, columns)
    rows = sample_rows(table.target.strata(table.y), most)[0]
    values, target, weights = table.cells(rows, among), table.target, table.weights_at(rows)
    shares = np.ones(len(rows)) if weights is None else weights / weights.mean()
    if (gaps := np.isnan(values)).any():
        values = np.where(
            gaps, np.nansum(values, axis=0) / np.maximum((~gaps).sum(axis=0), 1), values
        )
    ordered = table.kinds != "categorical"
    scaled = standardised(values, shares) * ordered[among]
    targets = standardised(target.contrasts(table.y[rows]), shares)
    effects = (scaled[:, places].T * shares) @ targets
    correlations = abs((scaled[:, places].T * shares) @ scaled) / len(rows)

    def direction(number: int, column: int) -> str:
        if not ordered[column]:
            by_level = (
                pd.DataFrame(targets)
                .groupby(table.cells(rows, column))
                .agg(lambda v: v.sum() / len(v) ** 0.5)
            )
            if by_level.empty:
                return ""
            level, code = by_level.stack().idxmax()
            name = table.columns[column].levels[int(level)]
            return f"{name}: {target.more_of(int(code))}"
        less, more = ("earlier", "later") if table.kinds[column] == "date" else ("lower", "higher")
        if effects.shape[1] == 1 and effects[number, 0] < 0:
            return f"{less}: {target.more_of(0)}"
        return f"{more}: {target.more_of(int(effects[number].argmax()))}"

    def stand_ins(number: int, column: int) -> str:
        close = np.flatnonzero(correlations[number] >= STAND_IN_CORRELATION)
        close = among[close[np.argsort(-correlations[number, close], kind="stable")]]
        return "; ".join(table.named([other for other in close[:4] if other != column][:3]))

    described = [(direction(*pair), stand_ins(*pair)) for pair in enumerate(columns)]
    return pd.DataFrame(described, columns=["direction", "stand_ins"], index=columns)


def stability_index(selections: Sequence[np.ndarray], width: int) -> float | None:
    """Nogueira et al. 2018. Undefined where every column, or none, is always chosen."""
    count = len(selections)
    frequency = np.bincount(np.concatenate(selections), minlength=width) / count
    share = frequency.mean()
    if count < 2 or not 0 < share < 1:
        return None
    return float(
        1 - count / (count - 1) * (frequency * (1 - frequency)).mean() / (share * (1 - share))
    )

"""The feature table, with the winner's importances."""

import json
from functools import partial

import numpy as np

from subspacer.budget import IMPORTANCES, RANKS
from subspacer.evidence.features import DETAILED_COLUMNS, feature_table
from subspacer.evidence.importance import importances
from subspacer.export.assembly import fit_core
from subspacer.study.state import RunState

LABEL = "evidence"


def run(state: RunState) -> None:
    table, state.findings.stability_index = feature_table(
        state.validator,
        state.runner,
        state.winner,
        state.lists,
        state.findings.panel.features if state.findings.panel else [],
        partial(_importances, state),
        state.budget.slot(RANKS),
    )
    state.features = table
    state.findings.stable_features = table["feature"][table["stable"]].tolist()
    state.findings.feature_table = json.loads(
        table[:DETAILED_COLUMNS].to_json(orient="records", double_precision=15)
    )


def _importances(state: RunState, columns: np.ndarray) -> np.ndarray:
    known = state.previous.importances(state.winner) if state.builds_on_previous else {}
    if state.wants_evidence and not known:
        with state.optional("No importances were measured"):
            fit, deadline = partial(fit_core, state.problem), state.budget.slot(IMPORTANCES)
            return importances(state.validator, state.runner, state.winner, fit, columns, deadline)
    return np.array([known.get(name, np.nan) for name in state.table.named(columns.tolist())])

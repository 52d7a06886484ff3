"""Testing which columns hold up under resampling."""

from subspacer.budget import STABILITY
from subspacer.evidence.stability import stable_features
from subspacer.study.state import RunState

LABEL, MISSING = "stability", "The features were not tested"


def run(state: RunState) -> None:
    if state.wants_evidence:
        state.stability = stable_features(state.problem, state.runner, state.budget.slot(STABILITY))
        state.findings.false_discovery_rate = state.stability.false_discovery_rate

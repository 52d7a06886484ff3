"""The associated columns and the signature."""

from subspacer.budget import ASSOCIATION, FEATURE_LISTS
from subspacer.evidence.feature_lists import feature_lists
from subspacer.study.state import RunState

LABEL, MISSING = "testing columns", "The features were not tested"


def run(state: RunState) -> None:
    if not state.wants_evidence:
        return
    fdr, deadline = state.settings.fdr, state.slot_of_the_search(FEATURE_LISTS)
    lists = state.previous.feature_lists(state.table, fdr) if state.builds_on_previous else None
    state.lists = lists or feature_lists(state.runner, fdr, deadline.slot(ASSOCIATION), deadline)
    if state.lists.signature is None:
        state.findings.notes.append(
            "No signature was sought: there was no time. Give a larger `time_budget`."
        )
    state.findings.signature, state.findings.fdr = state.lists.signature or [], fdr
    state.findings.false_discovery_rate = max(
        state.lists.q_values[state.lists.stable], default=None
    )

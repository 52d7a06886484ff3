"""The p-value of the whole search, if `permutations` asks for one."""

from subspacer.budget import PERMUTATIONS
from subspacer.errors import OutOfTime
from subspacer.search.permutations import p_value
from subspacer.study.state import RunState

LABEL, MISSING = "permuting", "No p-value was found"


def run(state: RunState) -> None:
    findings, previous, count = state.findings, state.previous.findings, state.settings.permutations
    findings.asked_permutations = count
    if state.same_designs and previous.permutations >= max(count, 1):
        findings.p_value, findings.permutations = previous.p_value, previous.permutations
    elif count and state.validator.scorer.in_time and state.table.times is None:
        findings.notes.append(f"{MISSING}: your `cv` follows time, so shuffling needs `time` too.")
    elif count:
        rows, deadline = state.held_out.train, state.slot_of_the_search(PERMUTATIONS)
        found, done = p_value(state.runner, state.search.config, rows, count, deadline)
        if not done:
            raise OutOfTime
        findings.p_value, findings.permutations = found, done
        if done < count:
            findings.notes.append(
                f"Only {done} of the {count} permutations ended. Give a larger `time_budget`."
            )

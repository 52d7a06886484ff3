"""Cross-validating members, each alone."""

from collections.abc import Sequence

import numpy as np

from subspacer.design import Member
from subspacer.engine.cross_validation import CrossValidator, MemberResult
from subspacer.engine.runner import Plan
from subspacer.engine.subsets import predictions, subsets
from subspacer.targets.outputs import MemberTraits, Predictions


def member_results(
    cv: CrossValidator, members: Sequence[Member]
) -> Plan[dict[Member, MemberResult]]:
    """The members' out-of-fold results. One that has no column on some fold is left out."""
    # Under `max_features`, a member's columns depend on the other members, so none is kept.
    capped = cv.problem.capped and len({member.ranking for member in members}) > 1
    known = {} if capped else {m: cv.results[m] for m in members if m in cv.results}
    if new := [member for member in members if member not in known]:
        chosen = yield from subsets(cv.problem, new, cv.folds)
        filled = [n for n in range(len(new)) if all(len(columns[n]) for columns in chosen)]
        if new := [new[n] for n in filled]:
            chosen = [[columns[n] for n in filled] for columns in chosen]
            outputs, rounds = yield from predictions(cv.problem, new, cv.folds, chosen)
            for member, output, count in zip(new, outputs, rounds, strict=True):
                known[member] = MemberResult(output.copy(), count, cv.scorer(alone(cv, output)))
                if not capped:
                    cv.results[member] = known[member]
    return {member: known[member] for member in members if member in known}


def alone(cv: CrossValidator, output: np.ndarray) -> Predictions:
    """A member's own predictions: calibrated, where the metric would notice.

    Each member is calibrated alone, so that its score does not depend on which others are in
    the batch.
    """
    target = cv.target
    adjusts = target.adjusts(MemberTraits(np.zeros(1, dtype=bool)), cv.problem.calibrate)
    if adjusts and target.metric.reads == "probabilities":
        held, pairs = cv.out_of_fold(output[None]), zip(cv.combiner_rows, cv.parts, strict=True)
        output = np.vstack([target.calibrated_alone(held.at(k), output[part]) for k, part in pairs])
    return Predictions(target.bounded(output))

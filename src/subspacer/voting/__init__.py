"""Votings: each learns a `Combiner` from the members' out-of-fold outputs."""

from dataclasses import dataclass

from subspacer.catalogue import Catalogue, Method
from subspacer.targets import Target


@dataclass(frozen=True, kw_only=True)
class Voting(Method):
    """
    Attributes
    ----------
    learns
        Whether it needs out-of-fold outputs.
    labels_only
        Whether it gives no probabilities.
    calibrates_members
        Whether it calibrates every member first, and not just those that give margins.
    """

    learns: bool = True
    labels_only: bool = False
    calibrates_members: bool = False

    def objection(self, target: Target) -> str:
        if self.labels_only and target.metric.reads not in ("labels", "values"):
            return (
                f"gives no probabilities, which {target.metric.name} needs. "
                "Use `soft`, or a scoring such as accuracy"
            )
        if self.labels_only and target.needs_probabilities:
            return "gives no probabilities, which a threshold needs. Use `soft`"
        return super().objection(target)


VOTINGS = Catalogue("voting", Voting, __name__, {"inner_folds": bool})

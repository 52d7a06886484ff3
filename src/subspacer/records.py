"""What a study finds, as frozen records that turn into JSON and back."""

from dataclasses import dataclass, field
from typing import Any, Literal

from subspacer.design import NO_TRANSFORM, Design, Member, parse_spec
from subspacer.errors import FailureKind

State = Literal["complete", "pruned", "failed"]
Origin = Literal["fixed", "opening", "optuna", "local", "comparison", "pool", "panel"]
# A cut on the positive class's probability; with more classes, what each one's is divided by.
Threshold = float | tuple[float, ...] | None


@dataclass(frozen=True)
class Combiner:
    """All that a voting has learned: how the members' outputs become one."""

    weights: tuple[float, ...]
    hard: bool = False
    # One factor on the log-probabilities of each member; empty where none was learned.
    inverse_temperatures: tuple[float, ...] = ()
    # A linear meta-model takes the place of the weights, which then only describe it.
    coef: tuple[tuple[float, ...], ...] = ()
    intercept: tuple[float, ...] = ()
    passthrough: bool = False
    # The slope that calibrates the combined probabilities, then one shift or one for each class.
    calibration: tuple[float, ...] = ()
    threshold: Threshold = None
    # A function that the target has learned beside those, as its points' x and y.
    curve: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True)
class ChosenMember:
    """A member of a finished trial. `columns` is its subset on all rows; None is every column.

    Only a fixed design's members have `fold_scores`.
    """

    member: Member
    columns: tuple[int, ...] | None
    score: float | None = None
    rounds: int = 0
    fold_scores: tuple[float | None, ...] = ()


@dataclass(frozen=True)
class Trial:
    """One design and how it did. `members` and `combiner` are those of its fit on all rows.

    `score` is the cross-validation score. Trials are ranked by `selection_score`.
    """

    design: Design
    origin: Origin
    params: dict[str, Any] = field(default_factory=dict)
    number: int = -1
    state: State = "failed"
    score: float | None = None
    fold_scores: tuple[float | None, ...] = ()
    members: tuple[ChosenMember, ...] = ()
    combiner: Combiner | None = None
    n_features: int = 0
    seconds: float = 0.0
    reason: str = ""
    failure: FailureKind | None = None
    selection_score: float | None = None

    @property
    def cut_short(self) -> bool:
        """Whether it lacked time or memory, which another run may have."""
        return self.failure not in (None, FailureKind.ERROR)

    @property
    def description(self) -> str:
        members = [chosen.member for chosen in self.members] or self.design.members
        selectors = "+".join(dict.fromkeys(member.selector.name for member in members))
        specs = list(dict.fromkeys(member.model for member in members))
        models = "+".join(dict.fromkeys(spec.name for spec in specs)) if specs[1:] else specs[0]
        ks = sorted({member.k for member in members}, key=lambda k: str(k).zfill(9))
        span = f"{ks[0]}..{ks[-1]}" if len(ks) > 1 else ks[0]
        voting = f", {self.design.voting.name}" if len(members) > 1 else ""
        transforms = dict.fromkeys(member.transform.name for member in members)
        after = f", after {'+'.join(transforms)}" * (set(transforms) != {NO_TRANSFORM.name})
        return f"{models} on {selectors}, k={span}{after}{voting}"

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "design": {
                "members": [member.words for member in self.design.members],
                "voting": str(self.design.voting),
            },
            "members": [vars(m) | {"member": m.member.words} for m in self.members],
            "combiner": self.combiner and vars(self.combiner),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Trial:
        members = tuple(Member.from_words(*words) for words in stored["design"]["members"])
        chosen = (
            ChosenMember(**_tuples(m | {"member": Member.from_words(*m["member"])}))
            for m in stored["members"]
        )
        rebuilt: dict[str, Any] = {
            "design": Design(members, parse_spec(stored["design"]["voting"])),
            "members": tuple(chosen),
            "failure": stored["failure"] and FailureKind(stored["failure"]),
            "combiner": stored["combiner"] and Combiner(**_tuples(stored["combiner"])),
        }
        return cls(**_tuples(stored) | rebuilt)


def _tuples(stored: dict[str, Any]) -> dict[str, Any]:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return {key: frozen(value) for key, value in stored.items()}


@dataclass(frozen=True)
class Estimate:
    """The winner's score, corrected for having been picked, with a 95% interval."""

    score: float
    low: float
    high: float
    method: str
    detail: str


@dataclass(frozen=True)
class Comparison:
    """The winner's score minus a baseline's on the same rows, with a 95% interval."""

    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class Measure:
    """A measure of held-out predictions, with a 95% interval. `of_class` is taken as positive."""

    name: str
    value: float
    low: float
    high: float
    of_class: str | None = None


@dataclass(frozen=True)
class NetBenefit:
    """A decision curve, with a 95% interval at each threshold. Treating none has no benefit."""

    thresholds: tuple[float, ...]
    model: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    treat_all: tuple[float, ...]


@dataclass(frozen=True)
class Performance:
    """What a paper reports beside the score. These rows gave no value for those in `undefined`."""

    measures: tuple[Measure, ...] = ()
    net_benefit: NetBenefit | None = None
    undefined: tuple[str, ...] = ()


@dataclass(frozen=True)
class Shift:
    """How a column differs between the training table and an outside one.

    `training` and `outside` are its means (for a date, in days since 1970), its shares of gaps, or
    its shares of `level`. `size` is their standardised difference, outside minus training.
    """

    feature: str
    kind: Literal["mean", "date", "gaps", "level"]
    size: float
    training: float
    outside: float
    level: str | None = None
    in_model: bool = False

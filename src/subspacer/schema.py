"""The JSON that Subspacer stores and prints. `model_json_schema()` gives each record's schema."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from subspacer.design import K
from subspacer.records import Comparison, Estimate, Performance, State

FINDINGS_FORMAT, EXPORT_FORMAT = 3, 2


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True)  # Most commands need only one or two of them.


@dataclass(frozen=True)
class Effort:
    """The seconds of the run that gathered the evidence, and whether those were its limit."""

    seconds: float = 0.0
    timed: bool = True


@dataclass(frozen=True)
class SignatureEntry:
    """A column that adds something, or else one of its `stand_ins` does, with that `probability`.

    Where they are neighbours in the file, `band` names the first and the last.
    """

    feature: str
    stand_ins: list[str]
    probability: float
    band: list[str] | None = None


@dataclass(frozen=True)
class Equation:
    """`left` is `intercept` plus each term times its coefficient. A term in brackets is 1 or 0."""

    left: str
    intercept: float
    coefficients: dict[str, float]

    def __str__(self) -> str:
        terms = (f"{'+-'[c < 0]} {abs(c):.6g} * {term}" for term, c in self.coefficients.items())
        return " ".join([f"{self.left} = {self.intercept:.6g}", *terms])


class Panel(_Record):
    """`curve` pairs a number of columns with the held-out score of the best model of that size.

    `comparisons` has the panel's lead over each baseline, and over the `winner`. For survival,
    `hazard_ratios` has the ratio for one unit more of each term in the equation.
    """

    features: list[str]
    estimate: Estimate
    design: str
    equations: list[Equation]
    hazard_ratios: dict[str, float] = {}
    curve: list[tuple[int, float]]
    comparisons: dict[str, Comparison] = {}
    performance: Performance | None = None


class Evidence(_Record):
    """What the stages of a run find out. docs/evidence.md explains each field."""

    estimate: Estimate | None = None
    baselines: dict[str, float | None] = {}
    comparisons: dict[str, Comparison] = {}
    performance: Performance | None = None
    performance_is_optimistic: bool = False
    p_value: float | None = None
    permutations: int = 0
    panel: Panel | None = None
    signature: list[SignatureEntry] = []
    fdr: float | None = None
    stable_features: list[str] = []
    false_discovery_rate: float | None = None
    stability_index: float | None = None
    feature_table: list[dict[str, Any]] = []
    verdict: list[str] = []
    notes: list[str] = []
    seconds: float = 0.0


class Findings(Evidence):
    """The evidence as it is stored with a study.

    It is about the trial `winner` among the first `trials`. `diagnostics` holds the numbers behind
    the report's plots of predictions. `panel_trial` is the panel as `Trial.to_json` gives it.
    A later run may build on findings that are `reusable`.
    """

    format: int = FINDINGS_FORMAT
    trials: int = 0
    winner: int | None = None
    effort: Effort = Effort()
    diagnostics: dict[str, Any] = {}
    panel_trial: dict[str, Any] | None = None
    asked_permutations: int = 0
    reusable: bool = True


class MemberSummary(_Record):
    """A fitted member. `spec` names it in full, as a fixed design would."""

    transform: str = "none"
    selector: str
    k: int
    model: str
    features: list[str]
    weight: float
    score: float | None
    spec: dict[str, K | str]


class TrialSummary(_Record):
    trial: int
    score: float | None
    selection_score: float | None
    voting: str
    n_members: int
    n_features: int
    design: str


class WinnerSummary(TrialSummary):
    members: list[MemberSummary]


class FixedDesignSummary(TrialSummary):
    member_scores: list[float | None]
    state: State
    reason: str


class Level(_Record):
    """One value of a choice. `difference` is its score minus the best value's, so at most 0.

    It comes with a 95% interval, from `trials` trials that have a like one with another value.
    """

    value: str
    difference: float
    low: float
    high: float
    trials: int


class Effect(_Record):
    """What one choice did to the score. `levels` are best first, or none if too few to tell."""

    choice: str
    sentence: str
    clear: bool = False
    levels: list[Level] = []


class _Heading(_Record):
    name: str
    task: str
    target: str
    positive_class: Any
    scoring: str
    rows: int
    columns: int
    search_rows: int
    folds: int
    repeats: int
    settings: dict[str, Any]
    trials: dict[State, int]


class Summary(Evidence, _Heading):
    """What `run` and `show` print with `--json`, and a search keeps as `summary_`."""

    best: WinnerSummary | None
    features: list[str]
    smallest: TrialSummary | None
    leaderboard: list[TrialSummary]
    fixed_designs: list[FixedDesignSummary]
    what_mattered: list[Effect]
    ignored: dict[str, str]
    annotations: dict[str, str] = {}


class Manifest(_Record):
    """What is written beside an exported model, and inside it.

    `columns` says how each of the `features` is read, and `ranges` gives its lowest, mean and
    highest training value. `width` counts the training file's columns, and `reading` says
    how that file was read.
    """

    format: int = EXPORT_FORMAT
    subspacer: str | None
    python: str
    libraries: dict[str, str]
    study: str
    data: dict[str, Any]
    estimate: Estimate | None
    trial: int
    task: str
    target: str
    classes: list[Any]
    positive_class: Any
    target_options: dict[str, Any] = {}
    threshold: float | list[float] | None
    scoring: str
    search_score: float | None
    voting: str
    members: list[MemberSummary]
    features: list[str]
    columns: list[dict[str, Any]]
    ranges: dict[str, list[float]]
    headerless: bool
    width: int
    na_values: list[str]
    reading: dict[str, Any] = {}
    holds_training_rows: bool

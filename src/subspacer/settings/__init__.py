"""Every setting, defined once for study files, flags and estimators."""

import reprlib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from subspacer.design import Spacing
from subspacer.errors import UserError, redact, suggest
from subspacer.settings import limits, parsing

DEFAULT_SECONDS = 60.0
# These may change between runs of one study. Every other setting defines the study.
PER_RUN = (
    *("name", "data", "labels", "time_budget", "n_trials", "n_jobs", "fit_timeout"),
    *("storage", "tracking_uri", "scheduler", "register_model", "fdr", "permutations"),
)
# These say how a file is read, and mean nothing to an estimator, which is handed its table.
FOR_FILES = (
    *("data", "target", "task", "labels", "encoding", "separator", "header", "skip_lines"),
    *("sheet", "trust_target", "event"),
)


Listed, Bounded = BeforeValidator(parsing.as_list), BeforeValidator(parsing.as_bounds)
Texts = Annotated[tuple[str, ...], Listed]
Source = Annotated[str, AfterValidator(limits.check_source)]
Method = Annotated[Any, AfterValidator(limits.check_method)]
Methods = Annotated[
    tuple[Method, ...],
    limits.no_more_than(limits.MOST_METHODS, "methods"),
    Listed,
    Field(min_length=1),
]
Penalty = Annotated[float, Field(ge=1e-30, le=1e30)]
KRange = Annotated[tuple[PositiveInt, PositiveInt], Bounded, AfterValidator(parsing.ascending)]
Range = Annotated[tuple[Penalty, Penalty], Bounded, AfterValidator(parsing.ascending)]
Spacings = Annotated[tuple[Spacing, ...], Listed, Field(min_length=1)]
Kinds = Annotated[
    dict[str, Literal["numeric", "categorical", "date", "ignored"]],
    BeforeValidator(parsing.as_kinds),
]
_CONFIG = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def _setting(description: str, default: Any = None, **bounds: Any) -> Any:
    return Field(default, description=description, **bounds)


class ListedMember(BaseModel):
    """One member of a design that is no grid."""

    model_config = _CONFIG

    selector: Method = "anova"
    k: PositiveInt | Literal["auto", "all"] = "all"
    model: Method = "tree"
    transform: Method = "none"

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.keys() - cls.model_fields.keys():
            raise ValueError("a member has only `selector`, `k`, `model` and `transform`")
        return given


class FixedDesign(BaseModel):
    """Every combination of its transforms, selectors, k values and models, under one voting.

    Or else its `members`, one by one.
    """

    model_config = _CONFIG

    selectors: Methods = ("anova",)
    k: Annotated[
        tuple[PositiveInt | Literal["auto", "all"], ...], BeforeValidator(parsing.as_k)
    ] = ("all",)
    model: Methods = ("tree",)
    voting: Method = "soft"
    transforms: Methods = ("none",)
    members: Annotated[
        tuple[ListedMember, ...],
        limits.no_more_than(limits.MOST_MEMBERS, "members"),
        Field(min_length=1),
    ] = ()

    @model_validator(mode="after")
    def _grid_or_members(self) -> FixedDesign:
        if self.members and (grid := self.model_fields_set - {"members", "voting"}):
            raise ValueError(f"a design that lists `members` cannot also have `{min(grid)}`")
        return self

    @property
    def n_members(self) -> int:
        in_grid = len(self.selectors) * len(self.k) * len(self.model) * len(self.transforms)
        return len(self.members) or in_grid


def _few_members(designs: tuple[FixedDesign, ...]) -> tuple[FixedDesign, ...]:
    members = sum(design.n_members for design in designs)
    limits.at_most(
        members, limits.MOST_MEMBERS, "members (selectors x k x models, over all designs)"
    )
    return designs


Designs = Annotated[
    tuple[FixedDesign, ...],
    limits.no_more_than(limits.MOST_DESIGNS, "designs"),
    AfterValidator(_few_members),
]


class Settings(BaseModel):
    model_config = _CONFIG

    data: Source | None = _setting("The table: a file, or a built-in such as sklearn:wine.")
    target: str | int | None = _setting("The column to predict: its name, or its position from 0.")
    name: str | None = _setting(
        "The study. Running it again resumes it.", min_length=1, max_length=200
    )
    task: Literal["classification", "regression", "survival"] | None = _setting(
        "Inferred if left out."
    )
    scoring: Method = _setting("A scikit-learn scorer name. Greater is better.")
    positive_class: Any = _setting(
        "The class that binary metrics and the threshold are about, or the value of an `event`."
    )
    costs: Annotated[tuple[Penalty, Penalty], Listed] | None = _setting(
        "The cost of a false positive and of a false negative, such as 1,20. It sets the threshold."
    )
    min_recall: float | None = _setting(
        "Set the threshold to find at least this share of the positive rows.", gt=0, le=1
    )
    min_precision: float | None = _setting(
        "Set the threshold so that at least this share of the flagged rows is positive.", gt=0, le=1
    )
    threshold: float | None = _setting("Flag the rows from this probability up.", gt=0, lt=1)
    event: str | None = _setting(
        "The column that says whether the event was seen. `target` is then its time."
    )
    horizons: Annotated[tuple[PositiveFloat, ...], Listed] | None = _setting(
        "The times at which survival is reported, at most 100.", min_length=1, max_length=100
    )

    time_budget: PositiveFloat | None = _setting(
        "Seconds for this run, all included (60 if no n_trials). At most 1e12.", le=1e12
    )
    n_trials: PositiveInt | None = _setting("The study's total number of trials.")
    n_jobs: int | None = _setting(
        "Worker processes: at most 64, or twice the cores if that is more. All cores if left out.",
        le=limits.MOST_JOBS,
    )
    fit_timeout: PositiveFloat | None = _setting("Seconds after which a fold's fits count as hung.")
    random_state: int | None = _setting("The seed.", 0, ge=0, lt=2**31)
    folds: int | None = _setting("Cross-validation folds, at most 1,000.", ge=2, le=1000)
    repeats: PositiveInt | None = _setting(
        f"Repeats of the cross-validation: at most 100, and {limits.MOST_SPLITS:,} folds in all.",
        le=100,
    )
    estimate: Literal["nested", "bootstrap", "holdout", "none"] | None = _setting(
        "How the winner's score is corrected. `none` also skips all other evidence."
    )
    fdr: float = _setting("The false discovery rate of both feature lists.", 0.1, gt=0, le=0.5)
    permutations: int = _setting(
        "Reruns of the search on shuffled labels, for a p-value. At most 10,000.",
        0,
        ge=0,
        le=10_000,
    )
    calibrate: bool = _setting("Whether probabilities are calibrated.", True)

    group: str | None = _setting("The column whose equal values stay on one side of every split.")
    time: str | None = _setting("The column that orders the rows. Nothing learns from later rows.")
    weight: str | None = _setting("The column of row weights.")
    drop: Texts | None = _setting(f"Columns to ignore, at most {limits.MOST_ITEMS:,}.")
    keep: Texts | None = _setting(f"Columns that every member gets, at most {limits.MOST_ITEMS:,}.")
    max_features: PositiveInt | None = _setting("The most columns that the final model may read.")

    selectors: Methods | None = _setting(
        f"Limit the search to these selectors, at most {limits.MOST_SEARCHED_SELECTORS}. "
        f"Any method may have {limits.MOST_METHOD_LENGTH:,} characters "
        f"and {limits.MOST_METHOD_DEPTH} levels of nesting.",
        max_length=limits.MOST_SEARCHED_SELECTORS,
    )
    models: Methods | None = _setting(
        f"Limit the search to these models, at most {limits.MOST_METHODS:,}."
    )
    voting: Methods | None = _setting(
        f"Limit the search to these votings, at most {limits.MOST_METHODS:,}."
    )
    transforms: Methods | None = _setting(
        f"Limit the search to these transforms, at most {limits.MOST_METHODS:,}."
    )
    k_range: KRange | None = _setting(
        "The smallest and largest k, or one k. Clipped to the columns."
    )
    spacing: Spacings | None = _setting(
        "Limit k spacings: fixed, contiguous, odd, stride, geometric."
    )
    lasso_alpha: Range | None = _setting("Bounds for Lasso's alpha, or one value: 1e-30 to 1e30.")
    svc_c: Range | None = _setting("Bounds for SVC's C, or one value: 1e-30 to 1e30.")
    sampler: Annotated[Any, AfterValidator(parsing.as_sampler)] = _setting(
        f"Who proposes the trials, if not Subspacer's own sampler: {', '.join(parsing.SAMPLERS)}."
    )
    tune: bool | None = _setting(
        "Whether every option of a method is searched, or only Lasso's alpha and SVC's C."
    )
    designs: Designs | None = _setting(
        f"Fixed designs to evaluate: at most {limits.MOST_DESIGNS:,}, "
        f"with {limits.MOST_MEMBERS:,} members in all, "
        f"and {limits.MOST_CLIPPED_KS} values of k above the column count."
    )

    kinds: Kinds | None = _setting("Column kinds, such as zip=categorical,born=date.")
    na_values: Texts | None = _setting("More cell values that mean 'missing'.")
    decimal: Literal[".", ","] | None = _setting("The decimal mark.")
    dayfirst: bool | None = _setting("Whether the day comes before the month in dates.")
    encoding: str | None = _setting("The file's text encoding.")
    separator: str | None = _setting(
        "The character between cells, `tab` or `space`.", pattern=r"^(.|tab|space|\\t)$"
    )
    header: Annotated[bool | PositiveInt, BeforeValidator(parsing.as_header)] | None = _setting(
        "The line that holds the column names, or false if none does."
    )
    skip_lines: Annotated[tuple[PositiveInt, ...], Listed] | None = _setting(
        f"Line numbers to leave out, at most {limits.MOST_ITEMS:,}."
    )
    sheet: str | int | None = _setting(
        "A workbook's sheet, by name or position from 0, or an AnnData file's layer."
    )
    labels: Source | None = _setting(
        "A file with a row per sample, when `data` has a row per feature."
    )
    trust_target: bool = _setting(
        "Accept far-off target values and labels that differ in case.", False
    )

    storage: str | None = _setting("An Optuna database URL, such as PostgreSQL's.")
    tracking_uri: str | None = _setting("An MLflow tracking URI.")
    register_model: str | None = _setting("Upload the best model and register it under this name.")
    scheduler: str | None = _setting("A Dask scheduler's address.")

    @field_validator("repeats")
    @classmethod
    def _few_splits(cls, repeats: int | None, info: ValidationInfo) -> int | None:
        limits.at_most(
            (info.data.get("folds") or 1) * (repeats or 1), limits.MOST_SPLITS, "folds x repeats"
        )
        return repeats

    @property
    def seed(self) -> int:
        return self.random_state or 0

    @property
    def sampler_name(self) -> str | None:
        named = self.sampler is None or isinstance(self.sampler, str)
        return self.sampler if named else type(self.sampler).__name__

    @property
    def seconds(self) -> float | None:
        """The time budget in force. Without one, fixed designs and a grid run to their end."""
        open_ended = self.n_trials is None and not self.designs and self.sampler != "grid"
        return self.time_budget or (DEFAULT_SECONDS if open_ended else None)


class _Excerpt(reprlib.Repr):
    """Enough of a value to recognise it by, however long or deep it is."""

    def repr_str(self, x: str, level: int) -> str:
        self.maxstring = 100
        return super().repr_str(redact(x), level)  # A cut could hide that a password is one.

    def repr_instance(self, x: Any, level: int) -> str:
        return redact(repr(x))[:100]


def make_settings(values: Mapping[str, Any]) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        name = str(error["loc"][0])
        if error["type"] == "extra_forbidden":
            known = (FixedDesign if len(error["loc"]) > 1 else Settings).model_fields
            unknown = error["loc"][-1]
            raise UserError(f"Unknown setting {unknown!r}. {suggest(unknown, known)}") from None
        given, reason = _Excerpt().repr(error["input"]), error["msg"].removeprefix("Value error, ")
        raise UserError(f"Bad value {given} for `{name}`: {reason}.") from None


def read_study_file(path: Path) -> dict[str, Any]:
    """The file's settings, with its paths taken as relative to it."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UserError(f"There is no study file {path}. Check the path.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"Cannot read the study file {path}: {error}.") from None
    for key in ("data", "labels"):
        if isinstance(values.get(key), str) and not values[key].startswith("sklearn:"):
            values[key] = str(path.parent / values[key])
    return values

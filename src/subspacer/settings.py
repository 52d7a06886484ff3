"""Every setting, defined once for study files, flags and estimators."""

import re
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
)

from subspacer.design import Spacing
from subspacer.errors import UserError, redact, suggest

DEFAULT_SECONDS = 60.0
# These may change between runs of one study. Every other setting defines the study.
PER_RUN = (
    *("name", "data", "labels", "time_budget", "n_trials", "n_jobs", "fit_timeout"),
    *("storage", "tracking_uri", "scheduler", "register_model"),
)
# These say how a file is read, and mean nothing to an estimator, which is handed its table.
FOR_FILES = (
    *("data", "target", "task", "labels", "encoding", "separator", "header", "skip_lines"),
    *("sheet", "trust_target"),
)


def _as_list(value: Any) -> Any:
    """Text is split at commas, but not at those inside brackets: `rfe(step=2, cv=true), anova`."""
    if isinstance(value, str):
        parts, depth = [""], 0
        for character in value:
            depth += (character in "([") - (character in ")]")
            if character == "," and depth <= 0:
                parts.append("")
            else:
                parts[-1] += character
        return [part.strip() for part in parts]
    several = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
    return (
        [item.item() if hasattr(item, "item") else item for item in value] if several else [value]
    )


def _as_k(value: Any) -> list[Any]:
    """`"1..20"` is every k from 1 to 20."""
    ks: list[Any] = []
    for k in _as_list(value):
        span = re.fullmatch(r"(\d{1,6})\.\.(\d{1,6})", str(k))
        ks += range(int(span[1]), int(span[2]) + 1) if span else [k]
    return ks


def _as_bounds(value: Any) -> Any:
    values = _as_list(value.replace("..", ",") if isinstance(value, str) else value)
    return [values[0], values[-1]] if len(values) == 1 or isinstance(value, range) else values


def _ascending(bounds: tuple[Any, Any]) -> tuple[Any, Any]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound must come first")
    return bounds


def _as_kinds(value: Any) -> Any:
    if isinstance(value, str):
        return dict(part.rpartition("=")[::2] for part in _as_list(value))
    return value


def _as_header(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() and int(value) else value


Listed, Bounded = BeforeValidator(_as_list), BeforeValidator(_as_bounds)
Texts = Annotated[tuple[str, ...], Listed]
Methods = Annotated[tuple[Any, ...], Listed, Field(min_length=1)]
KRange = Annotated[tuple[PositiveInt, PositiveInt], Bounded, AfterValidator(_ascending)]
Range = Annotated[tuple[PositiveFloat, PositiveFloat], Bounded, AfterValidator(_ascending)]
Spacings = Annotated[tuple[Spacing, ...], Listed, Field(min_length=1)]
Kinds = Annotated[
    dict[str, Literal["numeric", "categorical", "date", "ignored"]], BeforeValidator(_as_kinds)
]
_CONFIG = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def _setting(description: str, default: Any = None, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class FixedDesign(BaseModel):
    """Every combination of its selectors, k values and models, under one voting."""

    model_config = _CONFIG

    selectors: Methods = ("anova",)
    k: Annotated[tuple[PositiveInt | Literal["auto", "all"], ...], BeforeValidator(_as_k)] = (
        "all",
    )
    model: Methods = ("tree",)
    voting: Any = "soft"


class Settings(BaseModel):
    model_config = _CONFIG

    data: str | None = _setting("The table: a file, or a built-in such as sklearn:wine.")
    target: str | int | None = _setting("The column to predict: its name, or its position from 0.")
    name: str | None = _setting(
        "The study. Running it again resumes it.", min_length=1, max_length=200
    )
    task: Literal["classification", "regression"] | None = _setting("Inferred if left out.")
    scoring: Any = _setting("A scikit-learn scorer name. Greater is better.")
    positive_class: Any = _setting("The class that binary metrics and the threshold are about.")

    time_budget: PositiveFloat | None = _setting(
        "Seconds for this run, all included (60 if no n_trials)."
    )
    n_trials: PositiveInt | None = _setting("The study's total number of trials.")
    n_jobs: int | None = _setting("Worker processes. All cores if left out.")
    fit_timeout: PositiveFloat | None = _setting("Seconds after which a fold's fits count as hung.")
    random_state: int | None = _setting("The seed.", 0, ge=0, lt=2**31)
    folds: int | None = _setting("Cross-validation folds.", ge=2, le=1000)
    repeats: PositiveInt | None = _setting("Repeats of the cross-validation.", le=100)
    estimate: Literal["nested", "bootstrap", "holdout", "none"] | None = _setting(
        "How the winner's score is corrected. `none` also skips baselines and stability."
    )
    calibrate: bool = _setting("Whether probabilities are calibrated.", True)

    group: str | None = _setting("The column whose equal values stay on one side of every split.")
    time: str | None = _setting("The column that orders the rows. Nothing learns from later rows.")
    weight: str | None = _setting("The column of row weights.")
    drop: Texts | None = _setting("Columns to ignore.")
    keep: Texts | None = _setting("Columns that every member gets.")
    max_features: PositiveInt | None = _setting("The most columns that the final model may read.")

    selectors: Methods | None = _setting("Limit the search to these selectors.")
    models: Methods | None = _setting("Limit the search to these models.")
    voting: Methods | None = _setting("Limit the search to these votings.")
    k_range: KRange | None = _setting("The smallest and largest k, or one k.")
    spacing: Spacings | None = _setting(
        "Limit k spacings: fixed, contiguous, odd, stride, geometric."
    )
    lasso_alpha: Range | None = _setting("Bounds for Lasso's alpha, or one value.")
    svc_c: Range | None = _setting("Bounds for SVC's C, or one value.")
    designs: tuple[FixedDesign, ...] | None = _setting("Fixed designs to evaluate.")

    kinds: Kinds | None = _setting("Column kinds, such as zip=categorical,born=date.")
    na_values: Texts | None = _setting("More cell values that mean 'missing'.")
    decimal: Literal[".", ","] | None = _setting("The decimal mark.")
    dayfirst: bool | None = _setting("Whether the day comes before the month in dates.")
    encoding: str | None = _setting("The file's text encoding.")
    separator: str | None = _setting(
        "The character between cells, `tab` or `space`.", pattern=r"^(.|tab|space|\\t)$"
    )
    header: Annotated[bool | PositiveInt, BeforeValidator(_as_header)] | None = _setting(
        "The line that holds the column names, or false if none does."
    )
    skip_lines: Annotated[tuple[PositiveInt, ...], Listed] | None = _setting(
        "Line numbers to leave out."
    )
    sheet: str | int | None = _setting("The workbook's sheet, by name or position from 0.")
    labels: str | None = _setting(
        "A file with a row per sample, when `data` has a row per feature."
    )
    trust_target: bool = _setting(
        "Accept far-off target values and labels that differ in case.", False
    )

    storage: str | None = _setting("An Optuna database URL, such as PostgreSQL's.")
    tracking_uri: str | None = _setting("An MLflow tracking URI.")
    register_model: str | None = _setting("Upload the best model and register it under this name.")
    scheduler: str | None = _setting("A Dask scheduler's address.")

    @property
    def seed(self) -> int:
        return self.random_state or 0

    @property
    def seconds(self) -> float | None:
        """The time budget in force. Fixed designs without a budget just run to their end."""
        open_ended = self.n_trials is None and not self.designs
        return self.time_budget or (DEFAULT_SECONDS if open_ended else None)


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
        given = redact(repr(error["input"]))
        raise UserError(f"Bad value {given} for `{name}`: {error['msg']}.") from None


def read_study_file(path: Path) -> dict[str, Any]:
    """The file's settings, with its paths taken as relative to it."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UserError(f"There is no study file {path}. Check the path.") from None
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read the study file {path}: {error}.") from None
    for key in ("data", "labels"):
        if isinstance(values.get(key), str) and not values[key].startswith("sklearn:"):
            values[key] = str(path.parent / values[key])
    return values

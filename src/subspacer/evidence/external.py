"""What an outside table says of an exported model, as a record and in plain words."""

import math
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel

from subspacer.data.table import Table
from subspacer.errors import listing
from subspacer.evidence.verdict import on_baselines, shown_lead, shown_score
from subspacer.records import Comparison, Estimate, Performance, Shift


class OtherModel(BaseModel):
    """A second model's score, and the first one's lead over it with a 95% interval."""

    model: str
    score: float
    difference: float
    low: float
    high: float


class ExternalValidation(BaseModel):
    """What `evaluate` prints with `--json`. docs/evaluate.md explains each field."""

    model: str
    data: str
    study: str
    task: str
    target: str
    positive_class: Any
    scoring: str
    score: float
    low: float
    high: float
    rows: int
    group: str | None
    weight: str | None
    resamples: int
    study_estimate: Estimate | None
    performance: Performance
    baselines: dict[str, float]
    comparisons: dict[str, Comparison]
    against: OtherModel | None
    reference: Literal["table", "manifest"]
    shifted: list[Shift]
    training_rows: int
    verdict: list[str]
    notes: list[str]


def external_verdict(table: Table, found: ExternalValidation) -> Iterator[str]:
    metric = table.target.metric
    low, high = (
        shown_score(table, end) for end in [found.low, found.high][:: -1 if metric.is_loss else 1]
    )
    what = f"error ({metric.label})" if metric.is_loss else metric.label
    yield (
        f"On these {found.rows:,} rows the model's {what} is {shown_score(table, found.score)} "
        f"(95% interval {low} to {high})."
    )
    if found.training_rows:
        share = "all" if found.training_rows == found.rows else f"{found.training_rows:,}"
        yield f"That is optimistic: the model was fitted on {share} of these rows."
    if found.study_estimate:
        yield from _on_estimate(table, found, found.study_estimate)
    yield from on_baselines(table, found.baselines, found.comparisons, "The model")
    if found.against:
        yield _on_other(table, found.against)
    if found.shifted:
        names = listing((shift.feature for shift in found.shifted), 5)
        yield f"These rows differ from the study's, most of all in {names}."


def _on_estimate(table: Table, found: ExternalValidation, expected: Estimate) -> Iterator[str]:
    """The two are independent, so the margins that face each other add in squares."""
    gap = found.score - expected.score
    lead = Comparison(
        gap,
        gap - math.hypot(found.score - found.low, expected.high - expected.score),
        gap + math.hypot(found.high - found.score, expected.score - expected.low),
    )
    estimate = f"the study's estimate ({shown_score(table, expected.score)})"
    if lead.high < 0:
        yield (
            f"The score falls short of {estimate} by {shown_lead(lead, -1)}, which is more than "
            "noise. Do not rely on that estimate for rows like these."
        )
    elif found.training_rows:  # A flattered score confirms nothing.
        return
    elif gap < 0:
        behind = shown_lead(lead, -1)
        yield f"The score is worse than {estimate} by {behind}, which is within the noise."
    elif lead.low > 0:
        ahead = shown_lead(lead)
        yield f"The score is better than {estimate} by {ahead}. These rows may be easier."
    else:
        yield f"The score is in line with {estimate}."


def _on_other(table: Table, other: OtherModel) -> str:
    lead = Comparison(other.difference, other.low, other.high)
    name = f"{other.model} ({shown_score(table, other.score)})"
    if lead.low > 0:
        return f"The model clearly beats {name}, by {shown_lead(lead)}."
    if lead.high < 0:
        return f"The model is clearly behind {name}, by {shown_lead(lead, -1)}."
    return f"These rows cannot tell the model from {name}: its lead is {shown_lead(lead)}."

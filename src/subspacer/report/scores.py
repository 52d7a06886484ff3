"""Scores as readers know them. A scorer negates an error; here it gets its own sign back."""

from dataclasses import dataclass

from subspacer.errors import readable
from subspacer.evidence.external import OtherModel
from subspacer.evidence.verdict import shown_lead
from subspacer.metrics import Metric, named_metric, own_metric
from subspacer.records import Comparison

_MEANINGS = {
    "AUC": "the chance that a row of a class is ranked above a row outside it (0.5 is guessing)",
    "accuracy": "the share of rows that get the right class",
    "balanced accuracy": "the share of each class's rows that get the right class, averaged",
    "average precision": "the share of flagged rows that are positive, averaged over thresholds",
    "F1": "the harmonic mean of precision and sensitivity",
    "macro F1": "the harmonic mean of precision and sensitivity, averaged over the classes",
    "log loss": "which grows with the confidence of wrong predictions",
    "Brier score": "the mean squared error of the probabilities",
    "RMSE": "the root mean squared error, in the target's units",
    "MSE": "the mean squared error",
    "MAE": "the mean absolute error, in the target's units",
    "MAPE": "the mean absolute error as a share of the actual value",
    "concordance": "the chance that of two rows, the one with the earlier event has the higher "
    "risk (0.5 is guessing)",
    "integrated Brier score": "the mean squared error of the survival probabilities over time",
    "R squared": "the share of the target's variance that the predictions explain",
}


@dataclass(frozen=True)
class Scale:
    """Turns one metric's stored scores, where greater is better, into what a page shows."""

    metric: Metric

    @classmethod
    def of(cls, scoring: str) -> Scale:
        own = own_metric("values", None)
        return cls(own if scoring == own.name else named_metric(scoring))

    @property
    def label(self) -> str:
        return self.metric.label

    @property
    def better(self) -> str:
        return "lower" if self.metric.is_loss else "higher"

    @property
    def axis(self) -> str:
        return f"{self.label} ({self.better} is better)"

    @property
    def explained(self) -> str:
        meaning = f", {_MEANINGS[self.label]}" if self.label in _MEANINGS else ""
        return f"Scored by {self.label}{meaning}; {self.better} is better."

    def value(self, score: float) -> float:
        """Also for a difference of two scores."""
        return 0.0 - score if self.metric.is_loss else score

    def text(self, score: float | None) -> str:
        # A selection score or the end of an interval may lie beyond an error of 0.
        if score is not None and self.metric.is_loss:
            score = min(score, 0.0)
        return "" if score is None else readable(self.value(score))

    def span(self, low: float, high: float) -> str:
        return " to ".join(map(self.text, sorted([low, high], key=self.value)))

    def lead(self, found: Comparison | OtherModel, subject: str) -> str:
        """How `subject` compares with a rival, in the direction in which it differs."""
        ahead, loss = found.difference >= 0, self.metric.is_loss
        gap = shown_lead(Comparison(found.difference, found.low, found.high), 1 if ahead else -1)
        way = "lower" if ahead == loss else "higher"
        return f"{subject}'s {'error' if loss else 'score'} is {way} by {gap}"

"""What a run concludes, and what a later run of the same study takes over from it."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from subspacer.errors import UserError
from subspacer.export import bundle
from subspacer.records import Estimate, Trial
from subspacer.search.store import Store
from subspacer.study.folder import StudyFolder

FINDINGS_FORMAT = 3
OUTDATED_NOTE = (
    "These findings are from an earlier Subspacer, whose estimate and feature list could be wrong "
    "on some tables (see the changelog). Run the study again before you quote them."
)


def outdated(findings: dict[str, Any]) -> bool:
    return findings.get("format", 1) < FINDINGS_FORMAT


def outdated_notes(findings: dict[str, Any]) -> list[str]:
    return (
        [OUTDATED_NOTE]
        if (findings.get("estimate") or findings.get("stable_features")) and outdated(findings)
        else []
    )


@dataclass(frozen=True)
class Conclusion:
    model: Any
    features: pd.DataFrame
    findings: dict[str, Any]


@dataclass(frozen=True)
class Effort:
    """The seconds of the run that gathered the evidence, and whether those were its limit."""

    seconds: float = 0.0
    timed: bool = True


@dataclass(frozen=True)
class Earlier:
    """The findings of the last run that reached its end, and its conclusion if that is here."""

    findings: dict[str, Any] = field(default_factory=dict)
    conclusion: Conclusion | None = None

    @classmethod
    def load(cls, store: Store, folder: StudyFolder | None) -> "Earlier":
        if not folder or outdated(findings := store.read("findings") or {}):
            return cls()
        try:
            model, manifest = bundle.load(folder / "best.pkl")
            features = pd.read_parquet(folder / "features.parquet")
        except (UserError, OSError, ValueError):
            return cls(findings)
        agree = manifest["trial"] == findings["winner"]
        return cls(findings, Conclusion(model, features, findings) if agree else None)

    @property
    def effort(self) -> Effort:
        return Effort(**self.findings.get("effort", {}))

    def estimate(self, winner: Trial | None = None) -> Estimate | None:
        """A nested estimate is of the search as a whole; any other holds for its winner alone."""
        stored = self.findings.get("estimate")
        holds = stored and (stored["method"] == "nested" or self._chose(winner))
        return Estimate(**stored) if stored and holds else None

    def importances(self, winner: Trial) -> dict[str, float]:
        if not (self.conclusion and self._chose(winner)):
            return {}
        return self.conclusion.features.set_index("feature")["importance"].dropna().to_dict()

    def _chose(self, winner: Trial | None) -> bool:
        return winner is not None and winner.number == self.findings.get("winner")

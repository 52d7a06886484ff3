"""The findings in sentences."""

from subspacer.evidence import verdict
from subspacer.study.state import RunState

LABEL = "evidence"


def run(state: RunState) -> None:
    findings, winner = state.findings, state.winner
    sentences = [verdict.NO_ESTIMATE]
    if findings.estimate:
        sentences = verdict.on_score(
            state.table, findings.estimate, findings.baselines, findings.comparisons
        )
    top_score = max(trial.score for trial in state.search.trials if trial.score is not None)
    if winner.origin == "pool" and winner.score != top_score:
        sentences.append(verdict.POOL_PREFERRED)
    if state.stability:
        sentences.append(verdict.on_features(state.stability, findings.stable_features))
    findings.verdict = [*sentences, *findings.verdict]

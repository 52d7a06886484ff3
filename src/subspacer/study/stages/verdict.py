"""The findings as one story: how good, better than what, which columns, how far to trust that."""

from subspacer.evidence import decisions, story, verdict
from subspacer.study.state import RunState

LABEL = "evidence"


def run(state: RunState) -> None:
    findings, winner, table = state.findings, state.winner, state.table
    scores, caveats = [verdict.NO_ESTIMATE], []
    if findings.estimate:
        scores = [
            verdict.on_estimate(table, findings.estimate),
            *verdict.on_baselines(table, findings.baselines, findings.comparisons),
        ]
        caveats += [verdict.NOT_THE_FUTURE] * (table.times is None and "date" in table.kinds)
    scores += story.on_p_value(findings)
    panel = [*story.on_panel(table, findings, winner.n_features)]
    sentences = panel + scores if story.panel_matches_winner(table, findings) else scores + panel
    assert winner.combiner
    sentences += decisions.on_flags(table, winner.combiner.threshold, findings)
    if state.lists:
        sought = state.lists.signature is not None
        sentences += story.on_lists(table, findings, sought_signature=sought)
    top_score = max(trial.score for trial in state.search.trials if trial.score is not None)
    caveats += [verdict.POOL_PREFERRED] * (winner.origin == "pool" and winner.score != top_score)
    if state.search.stopped_early:
        idle = state.search.patience.idle
        caveats.append(f"The search stopped early, since {idle} trials in a row brought no gain.")
    findings.verdict = [*sentences, *caveats, *findings.verdict]

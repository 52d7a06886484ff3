"""Fitting the winner on all rows. If that fails, the next best takes its place."""

from subspacer.budget import HUNG_FINAL_FITS
from subspacer.errors import FitError, UserError, describe
from subspacer.export.assembly import final_model
from subspacer.search import choice
from subspacer.study.state import RunState

LABEL = "fitting"
MOST_TRIES = 5


def run(state: RunState) -> None:
    search, workers, findings = state.search, state.runner.workers, state.findings
    for trial in choice.leaderboard(search.trials)[:MOST_TRIES]:
        expected = search.history.refit_seconds([chosen.member for chosen in trial.members])
        workers.timeout = max(workers.timeout or 0, HUNG_FINAL_FITS * expected)
        try:
            state.model = state.runner.run(final_model(state.problem, trial))
        except FitError as error:
            findings.notes.append(f"Trial {trial.number} failed on all rows: {describe(error)}.")
        else:
            state.winner = trial
            findings.winner, findings.trials = trial.number, len(search.trials)
            return
    raise UserError(f"No model could be fitted. {findings.notes[-1]}")

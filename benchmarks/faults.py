"""Kill a study at 30 random moments, resume it each time, and compare it with a calm run."""

import pickle
import tempfile
import time
from pathlib import Path

import numpy as np
from common import explain_if_asked, measure, query, same_trials, start
from sklearn.datasets import load_wine

KILLS, TRIALS = 30, 60
SPACE = "--selectors anova,rfe --models tree,linear,svc --folds 3 --repeats 1"
STUDY = f"run sklearn:wine --n-trials {TRIALS} {SPACE}"


def predictions(folder):
    model = pickle.loads(next(Path(folder).rglob("best.pkl")).read_bytes())
    return model.predict_proba(load_wine(as_frame=True).data)


def main():
    random, kills, studies, lingering = np.random.default_rng(0), 0, 0, 0
    with tempfile.TemporaryDirectory() as calm:
        seconds = measure(STUDY, calm).seconds
        while kills < KILLS:
            with tempfile.TemporaryDirectory() as folder:
                # Several kills per study, so that some hit a run that is itself resuming.
                for _ in range(min(3, KILLS - kills)):
                    process = start(STUDY, folder)
                    time.sleep(random.uniform(0.8, seconds * 0.8))
                    if process.poll() is not None:
                        break
                    family = process.children(recursive=True)
                    process.kill()
                    process.wait()
                    time.sleep(0.5)
                    lingering += sum(p.is_running() and p.status() != "zombie" for p in family)
                    kills += 1
                measure(STUDY, folder)
                statuses = [
                    status for (status,) in query(folder, "mlflow.db", "SELECT status FROM runs")
                ]
                assert same_trials(calm, folder)
                assert len(statuses) == TRIALS + 1 and "RUNNING" not in statuses
                assert (predictions(calm) == predictions(folder)).all()
                studies += 1
    print(f"{kills} kills in {studies} studies: all equal the calm run; {lingering} lingered")


if __name__ == "__main__":
    explain_if_asked()
    main()

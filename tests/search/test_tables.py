from contextlib import closing
from pathlib import Path

import optuna
from helpers import query
from optuna.distributions import CategoricalDistribution

from subspacer.design import Design, Spec
from subspacer.records import Trial
from subspacer.search.database import embedded_url
from subspacer.search.snapshot import distributions_of, frozen
from subspacer.search.space import Space
from subspacer.search.store import Store

SPACE = Space({"k_high": [1, 4, 16], "spacing": ["odd"], "model:svc:C": [0.1, 1], "on": [False]})
DESIGN = Design.grid([Spec("anova")], [1], [Spec("tree")], Spec("soft"))
PARAMS = {"k_high": 4, "spacing": "pooled", "model:svc:C": 0.1, "on": False}
TRIALS = [
    Trial(DESIGN, "pool", PARAMS, 0, "complete", 0.5, (0.4, None, 0.6), selection_score=0.7),
    Trial(DESIGN, "local", {"k_high": 1}, 1, "pruned", None, (0.1,)),
    Trial(DESIGN, "fixed", {}, 2, "failed", reason='it\'s "odd"'),
]


def test_optuna_reads_a_batch_as_if_it_had_written_it():
    url = embedded_url(Path("optuna.db"))
    theirs = optuna.create_study(storage=url, study_name="theirs", direction="maximize")
    theirs.add_trials([frozen(trial, distributions_of(SPACE)) for trial in TRIALS])
    with closing(Store(url, "ours")) as store:
        store.add(TRIALS[:2], SPACE)
        store.add(TRIALS[2:], SPACE)
    ours = optuna.load_study(storage=url, study_name="ours")
    same = "number state value params distributions intermediate_values user_attrs"
    for a, b in zip(ours.trials, theirs.trials, strict=True):
        assert [getattr(a, key) for key in same.split()] == [getattr(b, k) for k in same.split()]
        assert abs(a.datetime_complete - b.datetime_complete).total_seconds() < 600
    assert ours.best_value == 0.7


def test_a_study_keeps_the_kinds_of_parameter_that_it_began_with():
    kinds = {name: CategoricalDistribution(values) for name, values in SPACE.choices.items()}
    url = embedded_url(Path("optuna.db"))
    study = optuna.create_study(storage=url, study_name="s", direction="maximize")
    study.add_trial(frozen(Trial(DESIGN, "local", {"k_high": 1, "spacing": "odd"}), kinds))
    with closing(Store(url, "s")) as store:
        store.trials(list)
        store.add(TRIALS[:1], SPACE)
    added = study.trials[1]
    assert added.distributions["k_high"] == kinds["k_high"]
    assert "spacing" not in added.params


def test_the_saved_schema_is_the_one_that_optuna_makes():
    embedded_url(Path("ours.db"))
    optuna.storages.RDBStorage("sqlite:///theirs.db").engine.dispose()

    def contents(path):
        statements = query(path, "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
        versions = query(
            path, "SELECT version_num, schema_version FROM alembic_version, version_info"
        )
        return sorted(" ".join(sql.split()) for (sql,) in statements), versions

    assert contents("ours.db") == contents("theirs.db")

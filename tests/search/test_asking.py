"""The search as an Optuna study, under our sampler and others."""

import pickle
from collections import Counter

import optuna
import pytest
from helpers import numeric, quick_search

from subspacer.errors import UserError

pytestmark = pytest.mark.filterwarnings("ignore")
NARROW = {"selectors": ["anova", "variance"], "models": ["tree"], "k_range": (2, 4), "folds": 2}


def records(search):
    return [trial.user_attrs["record"] | {"seconds": 0} for trial in search.study_.trials]


def designs(search):
    return [str(record["design"]) for record in records(search)]


def test_a_grid_runs_each_design_once_and_ends():
    grid = NARROW | {"sampler": "grid", "voting": "soft", "spacing": ["fixed", "contiguous"]}
    found = designs(quick_search(n_trials=None, **grid).fit(*numeric()))
    # Three sets of selectors; k is 2, 3, 4, 2..3, 3..4 or 2..4.
    assert len(found) == len(set(found)) == 3 * 6
    assert designs(quick_search(n_trials=500, **grid).fit(*numeric())) == found


def test_a_grid_searches_alpha_and_c_but_no_other_option():
    bounds = {"lasso_alpha": (0.01, 0.1), "svc_c": 2, "k_range": 3, "voting": "soft", "folds": 2}
    search = quick_search(n_trials=None, sampler="grid", selectors="lasso", models="svc", **bounds)
    members = [record["design"]["members"][0] for record in records(search.fit(*numeric()))]
    assert len({selector for selector, _, _ in members}) == len(members) == 6
    assert {model for _, _, model in members} == {"svc(C=2)"}


def test_a_huge_grid_is_refused():
    with pytest.raises(UserError, match="Narrow it"):
        quick_search(sampler="grid", selectors=None, models=None).fit(*numeric())


def test_optunas_own_grid_ends_the_study_or_is_told_what_it_lacks():
    pinned = NARROW | {"selectors": "anova", "spacing": "fixed", "voting": "soft", "n_trials": 50}
    search = quick_search(sampler=optuna.samplers.GridSampler({"k_high": [2, 4]}), **pinned)
    assert sorted(t.params["k_high"] for t in search.fit(*numeric()).study_.trials) == [2, 4]
    with pytest.raises(UserError, match="The parameters are k_low, k_high"):
        quick_search(sampler=optuna.samplers.GridSampler({"k": [2]}), **pinned).fit(*numeric())


@pytest.mark.parametrize(
    "sampler",
    [lambda: "tpe", lambda: optuna.samplers.NSGAIISampler(population_size=4, seed=3)],
    ids=["by name", "an object"],
)
def test_another_samplers_study_resumes_as_if_undisturbed(sampler):
    whole = quick_search(n_trials=26, sampler=sampler(), n_jobs=2, **NARROW).fit(*numeric())
    for count in (19, 26):
        parts = quick_search(n_trials=count, sampler=sampler(), name="s", **NARROW).fit(*numeric())
    assert records(parts) == records(whole)
    assert {record["origin"] for record in records(whole)} == {"optuna"}
    assert len(set(designs(whole))) == 26


def test_an_unknown_sampler_is_refused():
    with pytest.raises(UserError, match="tpe, random, grid"):
        quick_search(sampler="annealing").fit(*numeric())


@pytest.fixture(scope="module")
def default_study():
    methods = {"models": ["linear", "svc", "knn", "lda"], "selectors": ["anova", "lasso", "mrmr"]}
    search = quick_search(n_trials=130, folds=3, scoring="accuracy", **methods)
    return search.fit(*numeric(rows=90, columns=14))


def test_our_sampler_covers_the_design_of_ensembles(default_study):
    trials = default_study.study_.trials
    for name, values in {"spacing": 5, "voting": 6}.items():
        counts = Counter(trial.params[name] for trial in trials)
        assert sum(count >= 3 for count in counts.values()) == values
    for name in ("selector:lasso:alpha", "model:svc:C"):
        assert len({trial.params[name] for trial in trials if name in trial.params}) >= 5
    assert sum(len(record["members"]) >= 3 for record in records(default_study)) > 40


def test_optuna_names_the_winner_and_a_pool_describes_its_members(default_study):
    study = pickle.loads(pickle.dumps(default_study.study_))
    assert study.best_trial.number == default_study.summary_["best"]["trial"]
    assert type(study.sampler).__name__ == "SubspaceSampler"
    params, pool = study.trials[-1].params, records(default_study)[-1]
    selectors, ks = zip(*(chosen["member"][:2] for chosen in pool["members"]), strict=True)
    assert (params["k_low"], params["k_high"], params["spacing"]) == (min(ks), max(ks), "pooled")
    used = {name[4:] for name, value in params.items() if name.startswith("use:") and value}
    assert used == {selector.split("(")[0] for selector in selectors}
    assert "k_high" in optuna.importance.get_param_importances(study)

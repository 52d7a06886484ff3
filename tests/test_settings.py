"""Absurd settings are refused before any work is done."""

import tomllib
from functools import reduce
from pathlib import Path

import pytest
from helpers import PROJECT, numeric

from subspacer import SubspaceEnsembleClassifier
from subspacer.errors import UserError
from subspacer.settings import make_settings, read_study_file

DEEP_TEXT = "consensus(" * 190 + "anova" + ")" * 190
DEEP_TABLE = reduce(lambda inner, _: {"name": "bagging", "estimator": inner}, range(3000), "tree")
TREES = [f"tree(depth={depth})" for depth in range(1, 31)]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("designs", [{"k": "1..999999"}]),
        ("designs", [{"k": "1..99999999999999999999999"}]),
        ("designs", [{"k": range(1, 10**15)}]),
        ("designs", [{"k": "1..500", "model": TREES}]),
        ("designs", [{"k": "1..500"}] * 30),
        ("designs", [{}] * 5000),
        ("designs", [{"voting": DEEP_TEXT}]),
        ("selectors", DEEP_TEXT),
        ("selectors", ["anova"] * 500),
        ("selectors", "consensus(" + "anova, " * 10**5 + "rfe)"),
        ("models", [DEEP_TABLE]),
        ("models", f"bagging(estimator={'-' * 1900}1)"),
        ("models", f"bagging(estimator='{'a(' * 100}b{')' * 100}')"),
        ("data", f"sklearn:{DEEP_TEXT}"),
        ("skip_lines", range(1, 10**30)),
        ("k_range", []),
        ("svc_c", [1e-300, 1e300]),
        ("time_budget", 1e308),
        ("n_jobs", 50_000),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_absurd_values_get_a_short_refusal(name, value):
    with pytest.raises(UserError, match=f"`{name}`") as refusal:
        make_settings({name: value})
    assert len(str(refusal.value)) < 1000


def test_k_far_beyond_the_columns_is_refused():
    with pytest.raises(UserError, match="End it at 6"):
        SubspaceEnsembleClassifier(k="1..600").fit(*numeric())


def test_folds_and_repeats_are_limited_together():
    with pytest.raises(UserError, match="folds x repeats"):
        make_settings({"folds": 1000, "repeats": 100})


def test_large_but_real_settings_pass():
    method = "consensus(anova(k=100) > rfe(estimator=bagging(estimator=svc(C=1e-3))), lasso)"
    settings = make_settings(
        {
            "designs": [{"selectors": f"{method}, anova", "k": "1..2000, all"}],
            "drop": ",".join(f"gene{n}" for n in range(60_000)),
            "k_range": range(2, 10**15),
        }
    )
    assert settings.designs[0].selectors == (method, "anova")
    assert (len(settings.designs[0].k), len(settings.drop)) == (2001, 60_000)
    assert settings.k_range == (2, 10**15 - 1)


def test_a_shortened_value_shows_no_password():
    with pytest.raises(UserError) as refusal:
        make_settings({"storage": [f"postgresql://ann:{'s3cret' * 40}@{'host' * 40}/db"]})
    assert "s3cret" not in str(refusal.value)


def test_a_deeply_nested_study_file_is_refused():
    Path("s.toml").write_text(f"models = {'[' * 5000}{']' * 5000}")
    with pytest.raises(UserError, match="Cannot read the study file"):
        read_study_file(Path("s.toml"))


def test_the_boost_extra_asks_for_xgboost_by_its_usual_name():
    """Under another name, pip would not see an installed xgboost, and would write over it."""
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    names = [line.split(">=")[0] for line in project["optional-dependencies"]["boost"]]
    assert [name for name in names if "xgboost" in name] == ["xgboost"]

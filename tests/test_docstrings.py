"""The examples in the public docstrings run."""

import doctest
from importlib import import_module

import pytest

ESTIMATORS = [f"estimators.{name}" for name in ("search", "ensemble", "selector", "survival")]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*ESTIMATORS, "catalogue", "sample", "models", "selectors"])
def test_examples(name):
    failed, attempted = doctest.testmod(import_module(f"subspacer.{name}"))
    assert attempted
    assert not failed

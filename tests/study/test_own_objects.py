import platform
from pathlib import Path

import cloudpickle
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from subspacer.study import own_objects


def stored(own, python):
    (path := Path("own.pkl")).write_bytes(cloudpickle.dumps(own))
    return own_objects.load(path, python)


def test_an_estimator_gets_the_parameters_that_its_library_has_gained():
    old = LogisticRegression(max_iter=7)
    del old.alpha
    new = clone(stored(({"model": make_pipeline(old)}, None), None)[0]["model"])[-1]
    assert (new.alpha, new.max_iter) == (1.0, 7)


def test_another_pythons_bytecode_is_never_run():
    factor = 3

    def score(x):
        return factor * x

    assert stored(score, platform.python_version())(2) == 6
    with pytest.raises(RuntimeError, match="another version of Python"):
        stored(score, "3.11.7")(2)

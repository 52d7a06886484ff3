"""The model that ignores its columns: the floor that every other must clear."""

from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor

from subspacer.models import MODELS
from subspacer.sample import Sample


@MODELS.add(scale="none", most_rows=0, takes_sparse=True)
def dummy(sample: Sample) -> Any:
    """The class shares, or the mean."""
    return sample.pick(DummyClassifier, DummyRegressor)()

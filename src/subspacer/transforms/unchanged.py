"""The transform of a member that has none."""

from typing import Any

import numpy as np

from subspacer import stock
from subspacer.sample import Sample
from subspacer.transforms import TRANSFORMS


@TRANSFORMS.add(takes_sparse=True, seconds=lambda size, spec: 0.0, suits=lambda look: True)
def none(sample: Sample) -> Any:
    """The columns as they are."""
    return stock.call(np.asarray)

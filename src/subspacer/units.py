"""Bringing extreme units of measure into the range that tree libraries can work in.

They hold numbers in 32 bits and ignore tiny differences, so they learn nothing from values near
1e-9 or from small changes on top of 1e9. Ordinary values are left exactly as they are.
"""

import numpy as np

NARROWEST, WIDEST, FARTHEST = 0.1, 1e12, 1000
ORDINARY_RANGE = 100


def shift_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, what to subtract and then divide by: 0 and 1 unless it is extreme."""
    low = np.fmin.reduce(values)
    span = np.fmax.reduce(values) - low
    far = (span > 0) & (abs(low) > FARTHEST * span)
    extreme = (span > 0) & ((span < NARROWEST) | (span > WIDEST))
    return np.where(far, low, 0.0), np.where(extreme, span / ORDINARY_RANGE, 1.0)

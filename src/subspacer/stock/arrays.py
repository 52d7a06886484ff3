"""Stock functions that take dense and sparse arrays alike, and keep a sparse one sparse."""

import operator
from functools import partial
from operator import attrgetter, methodcaller

import numpy as np
from scipy import sparse

from subspacer.stock.functions import Function, combine, compose, constant, fork, identity, when


def _either(if_sparse: Function, if_dense: Function) -> Function:
    return when(sparse.issparse, if_sparse, if_dense)


to_dense = _either(methodcaller("toarray"), identity)
_narrow = (
    compose(attrgetter(part), methodcaller("astype", "i4")) for part in ("indices", "indptr")
)
# A gap counts as 0, which is the median of a sparse column. Forests refuse indices of 64 bits.
to_sparse = compose(
    _either(identity, np.nan_to_num),
    sparse.csr_array,
    combine(
        sparse.csr_array, compose(fork(attrgetter("data"), *_narrow), tuple), attrgetter("shape")
    ),
)
# Products of sparse arrays come in a format that cannot be sliced.
finite = _either(methodcaller("tocsr"), combine(np.where, np.isfinite, identity, constant(np.nan)))
log1p = _either(methodcaller("log1p"), np.log1p)
sign = _either(methodcaller("sign"), np.sign)
squared = methodcaller("__pow__", 2)
not_negative = _either(methodcaller("maximum", 0), partial(np.maximum, 0))
row_totals = compose(
    _either(methodcaller("sum", axis=1), partial(np.nansum, axis=1)), methodcaller("reshape", -1, 1)
)


def times(factors: np.ndarray | float) -> Function:
    """One factor, or one for each column."""
    return combine(operator.mul, identity, constant(factors))


def divided_by(size: Function) -> Function:
    """`size` gives a column with one number for each row. An empty row stays 0."""
    return combine(operator.truediv, identity, compose(size, partial(np.maximum, 1e-300)))

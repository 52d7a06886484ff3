"""The sparse text format of libsvm and SVMlight: a label, then `index:value` pairs."""

import io
import re
from collections.abc import Collection
from itertools import islice

import pandas as pd

from subspacer.data import limits
from subspacer.data.formats.text import Text
from subspacer.data.grid import RawTable
from subspacer.data.sparse_tables import with_matrix
from subspacer.errors import UserError, describe

_LINE = re.compile(r"[-+.,\deE]+(\s+qid:\d+)?(\s+\d+:[^\s:]+)*")
_PAIRS = re.compile(r"\s(\d+):")


def is_libsvm(text: Text) -> bool:
    lines = [row for line in islice(text.lines(), 50) if (row := line.split("#")[0].strip())]
    return all(map(_LINE.fullmatch, lines)) and any(len(_PAIRS.findall(x)) > 1 for x in lines)


def read_libsvm(text: Text, known: Collection[str]) -> RawTable:
    """Index 7 is called `x7` in every file, and the label `target`."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, y, queries = load_svmlight_file(io.BytesIO(text.content), zero_based=True, query_id=True)
    except (ValueError, OverflowError) as error:
        raise UserError(
            f"Cannot read this libsvm file ({describe(error)}). Each line needs one label, and "
            "indices that rise."
        ) from error
    # A column that is 0 in every row is not written, but a model may need it.
    wanted = [int(name[1:]) for name in known if re.fullmatch(r"x\d{1,6}", name)]
    first = 0 if 0 in wanted or (X.indices == 0).any() else 1
    width = max(X.shape[1], max(wanted, default=0) + 1)
    limits.check_shape(len(y), width - first, filled=X.nnz)
    X.resize(len(y), width)
    beside = pd.DataFrame({"target": y} | ({"qid": queries} if len(queries) == len(y) else {}))
    raw = with_matrix(beside, X[:, first:], [f"x{n}" for n in range(first, width)])
    raw.aside |= {"qid": "the query's id; it can be the `group`"} if "qid" in beside else {}
    return raw

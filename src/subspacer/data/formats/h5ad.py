"""AnnData files: `X` holds the features, and `obs` the target and the groups."""

import warnings
from pathlib import Path
from typing import Any

from scipy import sparse

from subspacer.data import limits
from subspacer.data.annotations import annotations_in
from subspacer.data.formats.text import plain_file
from subspacer.data.grid import RawTable, unused_name
from subspacer.data.options import TableOptions
from subspacer.data.sparse_tables import with_matrix
from subspacer.errors import UserError, suggest

OF_OBS = "from `obs`; name it in `keep` or `kinds` to use it"


def read_h5ad(path: Path, options: TableOptions) -> RawTable:
    """`sheet` names a layer. The other layers and the embeddings are never loaded."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError as error:
        raise UserError(
            "AnnData files need Subspacer's `anndata` extra: pip install -e '.[anndata]'"
        ) from error
    if options.features_in_rows:
        raise UserError("An AnnData file has its labels in `obs`. Leave --labels out.")
    with (
        plain_file(path) as file,
        h5py.File(file) as stored,
        warnings.catch_warnings(action="ignore"),
    ):
        if not all(isinstance(stored.get(part), h5py.Group) for part in ("obs", "var")):
            raise UserError(f"{path} is not AnnData of version 0.7 or later. Write it anew.")
        layers = {name: f"layers/{name}" for name in stored.get("layers", ())}
        layers = ({"X": "X"} if "X" in stored else {}) | layers
        if (layer := str(options.sheet or "X")) not in layers:
            raise UserError(f"{path} has no layer {layer!r}. Set `sheet`. {suggest(layer, layers)}")
        obs: Any = read_elem(stored["obs"])
        var: Any = read_elem(stored["var"])
        part = stored[layers[layer]]
        filled = len(part["data"]) if isinstance(part, h5py.Group) else None
        limits.check_shape(len(obs), len(var), filled)
        X: Any = read_elem(part)
    names = obs.index
    obs = obs.reset_index(drop=True)
    obs.insert(0, unused_name(names.name or "sample", [*obs, *var.index]), names)
    raw = with_matrix(obs, X if sparse.issparse(X) else X.astype(float), var.index.tolist())
    own = obs.shape[1]
    raw.key = raw.frame.columns[0]
    raw.aside = dict.fromkeys(raw.frame.columns[:own], OF_OBS) | {raw.key: "id: the sample's name"}
    raw.annotations = annotations_in(var, raw.names[own:])
    return raw

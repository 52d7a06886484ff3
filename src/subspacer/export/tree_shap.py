"""Exact Shapley values of tree models, by LightGBM's TreeSHAP (Lundberg et al. 2020).

scikit-learn has none, so its trees are written in LightGBM's text format.
"""

from typing import Any

import numpy as np

COUNT_UNIT = 64  # LightGBM counts a node's rows in whole numbers, and ours may be weighted.


def as_booster(model: Any, output: int) -> Any:
    """A LightGBM model that gives this output of a tree, or the mean of a forest's."""
    from lightgbm import Booster

    trees, width = (
        [one.tree_ for one in getattr(model, "estimators_", [model])],
        model.n_features_in_,
    )
    heading = (
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n"
        f"max_feature_idx={width - 1}\nobjective=regression\n"
        f"feature_names={' '.join(map('c{}'.format, range(width)))}\n"
        f"feature_infos={' '.join(['none'] * width)}\n"
    )
    texts = (f"Tree={n}\n{_text(tree, output, len(trees))}" for n, tree in enumerate(trees))
    return Booster(model_str="\n".join([heading, *texts, "end of trees\n"]))


def _text(tree: Any, output: int, trees: int) -> str:
    leaf = tree.children_left < 0
    # Splits are numbered from 0 up, and leaves from -1 down.
    number = np.where(leaf, -leaf.cumsum(), (~leaf).cumsum() - 1)
    unit = min(COUNT_UNIT, 1e9 / tree.weighted_n_node_samples[0])
    counts = (unit * tree.weighted_n_node_samples).round().clip(1).astype(int)
    fields = {
        "num_leaves": leaf.sum(keepdims=True),
        "num_cat": np.zeros(1, int),
        "split_feature": tree.feature[~leaf],
        "threshold": tree.threshold[~leaf],
        "decision_type": np.zeros((~leaf).sum(), int),
        "left_child": number[tree.children_left[~leaf]],
        "right_child": number[tree.children_right[~leaf]],
        "leaf_value": tree.value[leaf, 0, output] / trees,
        "leaf_count": counts[leaf],
        "internal_count": counts[~leaf],
    }
    return "".join(f"{key}={' '.join(map(str, v.tolist()))}\n" for key, v in fields.items()) + "\n"


def contributions(booster: Any, X: np.ndarray) -> np.ndarray:
    """By row, output and column."""
    found = booster.predict(X, pred_contrib=True, num_threads=1).reshape(len(X), -1, X.shape[1] + 1)
    return found[..., :-1]

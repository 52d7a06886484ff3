"""The size guard knows the caps that `ulimit` and containers set."""

from pathlib import Path

import numpy as np
import psutil
import pytest

from subspacer import SubspaceEnsembleClassifier
from subspacer.errors import UserError

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="These caps are Linux's")
MB = 10**6


@pytest.mark.parametrize(("limit", "usage"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_ulimit(limit, usage):
    X, y = np.broadcast_to(0.0, (10_000, 10_000)), [0, 1] * 5000
    model, process = SubspaceEnsembleClassifier(), psutil.Process()
    before = process.rlimit(limit := getattr(psutil, limit))
    process.rlimit(limit, (getattr(process.memory_info(), usage) + 500 * MB, before[1]))
    try:
        with pytest.raises(UserError, match=r"0\.[45] GB is free"):
            model.fit(X, y)
    finally:
        process.rlimit(limit, before)


V2 = {"memory.max": 90 * MB, "memory.current": 70 * MB, "memory.stat": f"inactive_file {30 * MB}"}
V1 = {
    "memory.limit_in_bytes": 90 * MB,
    "memory.usage_in_bytes": 70 * MB,
    "memory.stat": f"inactive_file 0\ntotal_inactive_file {30 * MB}",
}


@pytest.mark.parametrize(
    ("membership", "folders"),
    [
        ("0::/", {".": V2}),
        ("0::/job/step", {"job": V2, "job/step": {"memory.max": "max"}}),
        ("4:memory:/docker/abc\n1:cpu:/\n0::/", {"memory": V1}),
    ],
)
def test_cgroups(monkeypatch, membership, folders):
    from subspacer import memory

    Path("membership").write_text(membership)
    for folder, files in folders.items():
        Path("groups", folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            Path("groups", folder, name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "MEMBERSHIP", Path("membership"))
    monkeypatch.setattr(memory, "CGROUPS", Path("groups"))
    assert memory.free_bytes() == 50 * MB

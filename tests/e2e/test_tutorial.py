import os
import re
import sys
from pathlib import Path

import nbformat
from helpers import PROJECT
from nbclient import NotebookClient


def test_the_tutorial_runs_in_a_jupyter_kernel(monkeypatch):
    text = (PROJECT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    assert all((PROJECT / "docs" / name).exists() for name in re.findall(r"!\[.*\]\((.*)\)", text))
    # By count, so that a slow machine gets the same study.
    quick = 'n_trials=30, folds=2, repeats=1, estimate="bootstrap", models=["linear", "svc"]'
    cells = re.findall(r"```python\n(.*?)```", text.replace("time_budget=60", quick), re.DOTALL)
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    NotebookClient(notebook, timeout=240).execute()

    fit, effects, plots, _, export, predict = (cell.outputs for cell in notebook.cells)
    assert "trials" in fit[0].data["text/plain"]  # The progress bar.
    assert "Expect" in fit[-1].data["text/html"]
    assert "the largest k" in "".join(output.text for output in effects).lower()
    assert sum("application/vnd.plotly.v1+json" in o.get("data", {}) for o in plots) == 2
    assert "the panel" in "".join(output.text for output in export)
    assert predict[0].text.count("malignant") == 3
    assert not [o for cell in notebook.cells for o in cell.outputs if o.get("name") == "stderr"]

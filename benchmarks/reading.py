"""The time to read a count matrix of 60,000 genes by 500 samples, beside `pandas.read_csv`.

The file is laid out as featureCounts writes it, with five annotation columns.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import explain_if_asked, timed

from subspacer.data.options import TableOptions
from subspacer.data.sources import read_source
from subspacer.data.table import make_table

GENES, SAMPLES, RUNS = 60_000, 500, 3


def write(folder):
    random, names = np.random.default_rng(0), [f"S{n}" for n in range(SAMPLES)]
    counts = random.negative_binomial(
        2, 2 / (2 + random.lognormal(3, 2.5, (GENES, 1))), (GENES, SAMPLES)
    )
    about = {"Geneid": [f"ENSG{n:011}" for n in range(GENES)], "Chr": "1;1", "Start": "5;90"}
    about |= {"End": "70;200", "Strand": "+;+", "Length": random.integers(99, 9999, GENES)}
    table = pd.concat([pd.DataFrame(about), pd.DataFrame(counts, columns=names)], axis=1)
    with Path(folder, "counts.txt").open("w") as file:
        file.write("# Program:featureCounts\n")
        table.to_csv(file, sep="\t", index=False)
    labels = pd.DataFrame({"sample": names, "y": ["a", "b"] * (SAMPLES // 2)})
    labels.to_csv(Path(folder, "labels.csv"), index=False)


def main():
    explain_if_asked()
    with tempfile.TemporaryDirectory() as folder:
        write(folder)
        path, options = f"{folder}/counts.txt", TableOptions("y", labels=f"{folder}/labels.csv")
        for _ in range(RUNS):
            plain = timed(pd.read_csv, path, sep="\t", skiprows=1)[0]
            reading, raw = timed(read_source, path, options)
            checking = timed(make_table, raw, options)[0]
            print(
                f"pandas {plain:.2f} s; reading {reading:.2f} s ({reading / plain:.2f} times); "
                f"with the columns' kinds and checks {(reading + checking) / plain:.2f} times"
            )


if __name__ == "__main__":
    main()

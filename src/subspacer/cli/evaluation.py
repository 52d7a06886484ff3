"""How a model's evaluation on an outside table reads in a terminal."""

from subspacer.cli.text import grid, paragraphs
from subspacer.errors import readable
from subspacer.evidence.external import ExternalValidation, OtherModel
from subspacer.records import Comparison
from subspacer.report.evaluation import SHIFT_HEADINGS, shift_cells
from subspacer.report.performance import MEASURE_NAMES


def _span(low: float, high: float, digits: int = 4) -> str:
    return f"{readable(low, digits)} to {readable(high, digits)}"


def _lead(lead: Comparison | OtherModel) -> str:
    return f"{readable(lead.difference, 2)} ({_span(lead.low, lead.high, 2)})"


def _scores(found: ExternalValidation) -> str:
    rows = [["model", found.score, _span(found.low, found.high), ""]]
    if expected := found.study_estimate:
        rows.append(["study's estimate", expected.score, _span(expected.low, expected.high), ""])
    for name, score in found.baselines.items():
        rows.append([name.replace("_", " "), score, "", _lead(found.comparisons[name])])
    if other := found.against:
        rows.append([other.model, other.score, "", _lead(other)])
    return grid(["", found.scoring, "95% interval", "model's lead"], rows)


def text(found: ExternalValidation) -> str:
    measures = [
        [MEASURE_NAMES[m.name][0], m.of_class, readable(m.value, 3), _span(m.low, m.high, 3)]
        for m in found.performance.measures
    ]
    shifted = grid(SHIFT_HEADINGS, map(shift_cells, found.shifted))
    return paragraphs(
        "\n".join(found.verdict),
        _scores(found),
        grid(["measure", "class", "value", "95% interval"], measures) if measures else "",
        f"Shifted columns\n{shifted}" if found.shifted else "",
        "\n".join(found.notes),
    )

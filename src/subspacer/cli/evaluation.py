"""How a model's evaluation on an outside table reads in a terminal."""

from subspacer.cli.text import grid, paragraphs, shown, span
from subspacer.errors import readable
from subspacer.evidence.external import ExternalValidation, OtherModel
from subspacer.metrics import named_metric
from subspacer.records import Comparison
from subspacer.report.evaluation import SHIFT_HEADINGS, shift_cells
from subspacer.report.performance import MEASURE_NAMES


def _span(low: float, high: float, digits: int) -> str:
    return f"{readable(low, digits)} to {readable(high, digits)}"


def _lead(lead: Comparison | OtherModel) -> str:
    return f"{readable(lead.difference, 2)} ({_span(lead.low, lead.high, 2)})"


def _scores(found: ExternalValidation) -> str:
    metric = named_metric(found.scoring)
    is_error = metric.is_loss
    rows = [["model", shown(found.score, is_error), span(found.low, found.high, is_error), ""]]
    if expected := found.study_estimate:
        ends = span(expected.low, expected.high, is_error)
        rows.append(["study's estimate", shown(expected.score, is_error), ends, ""])
    for name, score in found.baselines.items():
        lead = _lead(found.comparisons[name])
        rows.append([name.replace("_", " "), shown(score, is_error), "", lead])
    if other := found.against:
        rows.append([other.model, shown(other.score, is_error), "", _lead(other)])
    return grid(["", metric.label, "95% interval", "model's lead"], rows)


def text(found: ExternalValidation) -> str:
    measures = [
        [MEASURE_NAMES[m.name][0], m.of_class, readable(m.value, 3), _span(m.low, m.high, 3)]
        for m in found.performance.measures
    ]
    shifted = grid(SHIFT_HEADINGS, map(shift_cells, found.shifted))
    return paragraphs(
        "\n".join(found.verdict),
        _scores(found),
        grid(["measure", "of", "value", "95% interval"], measures) if measures else "",
        f"Shifted columns\n{shifted}" if found.shifted else "",
        "\n".join(found.notes),
    )

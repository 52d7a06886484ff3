from subspacer.records import Measure, Performance
from subspacer.report.performance import net_benefit_figures, performance_sentences


def test_sentences_give_the_rates_and_name_a_clear_fault():
    found = Performance(
        (
            Measure("sensitivity", 0.8, 0.7, 0.9, "ill"),
            Measure("specificity", 0.998, 0.99, 1.0, "ill"),
            Measure("calibration_slope", 0.5, 0.3, 0.7),
            Measure("calibration_intercept", 0.1, -0.1, 0.3),
        )
    )
    assert performance_sentences(found) == [
        "Sensitivity is 80% (70% to 90%) for class ill, and specificity 99.80% (99% to 100%).",
        "The predictions are too extreme: calibration slope 0.5 (0.3 to 0.7), "
        "intercept 0.1 (-0.1 to 0.3).",
    ]


def test_of_many_classes_the_extremes_are_named():
    rates = zip((0.5, 0.9, 0.2), "abc", strict=True)
    found = Performance(tuple(Measure("sensitivity", rate, 0, 1, name) for rate, name in rates))
    (sentence,) = performance_sentences(found)
    assert "class c, the lowest" in sentence and "class b, the highest" in sentence
    assert net_benefit_figures(found) == []

from hypothesis import given
from hypothesis import strategies as st

from subspacer.design import Spec, k_values, parse_spec

plain_values = st.one_of(
    st.integers(-5, 99), st.floats(1e-6, 9), st.booleans(), st.sampled_from(["sqrt", "1.5*mean"])
)


specs = st.recursive(
    st.builds(
        lambda options: Spec.of("rfe", **options),
        st.dictionaries(st.sampled_from("abc"), plain_values),
    ),
    lambda inner: st.one_of(
        st.builds(
            lambda parts: Spec.of("chain", of=parts), st.lists(inner, min_size=2, max_size=3)
        ),
        st.builds(lambda part: Spec.of("bagging", estimator=part), inner),
    ),
    max_leaves=4,
)


@given(specs)
def test_notation_round_trips(spec):
    assert str(parse_spec(str(spec))) == str(spec)


def test_spacings():
    spaced = {
        name: k_values(2, 9, name, 3)
        for name in ("fixed", "contiguous", "odd", "stride", "geometric")
    }
    assert spaced == {
        "fixed": [9],
        "contiguous": [*range(2, 10)],
        "odd": [3, 5, 7, 9],
        "stride": [2, 5, 8],
        "geometric": [2, 4, 8, 9],
    }

"""Odd frames get the same predictions from the estimator, the bare pickle and the command."""

import copy
import json
import pickle
import pickletools
import unicodedata
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from helpers import mixed, numeric, quick_search
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from three_ways import bare_python, exported, from_file

from subspacer import SubspaceEnsembleClassifier, SubspaceSelector

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = 30


@pytest.fixture(scope="module")
def bare():
    with bare_python() as predict:
        yield predict


def written(spell, dtype=None):
    return lambda cells: cells.map(spell, na_action="ignore").astype(dtype or object)


def typed(dtype):
    return lambda cells: cells.astype(dtype)


def dated(date_format):
    return written(lambda day: day.strftime(date_format))


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(".,", ",."))


# For each kind: its values, and ways to write them that mean the same.
KINDS = {
    "number": (
        np.arange(-20, 40) * 61.25,
        [
            *map(typed, ("float64", "Float64", "float32", "double[pyarrow]", object)),
            written(str, "str"),
            written(german),
            written(lambda n: f"{german(n)}\u00a0€"),
            written(lambda n: f" ${n:,.2f} "),
            written(lambda n: f"{n}%", "string"),
            written(lambda n: f"({-n})" if n < 0 else n),
            written(lambda n: f"{n:_.2f}".replace("_", "\u202f").replace("-", "\u2212")),
        ],
    ),
    "count": (np.arange(9.0), [*map(typed, ("Int64", "UInt8", float)), written("{:.0f}".format)]),
    "word": (
        ["red", "São Paulo", "a b", "Aa", "AA", "1,5 l"],
        [
            *map(typed, ("str", "string", "category", object)),
            written(" {}  ".format),
            written("{}\t".format, "category"),
            written(lambda word: unicodedata.normalize("NFD", word)),
            written(lambda word: word.replace(" ", "\u00a0") + "\u00a0"),
        ],
    ),
    "answer": (["yes", "no"], [*map(written, (str, str.upper, str.title, " {}".format))]),
    "truth": (
        [True, False],
        [typed("boolean"), typed(object), written(str), written(lambda b: f"{b} ".upper())],
    ),
    "code": (["01", "02", "10"], [typed("str"), typed("category"), written("{} ".format)]),
    "day": (
        # After the 12th, so that every date shows which number is its day.
        [pd.Timestamp(y, m, d) for y in (1998, 2021) for m in (1, 5, 11) for d in (13, 22, 28)],
        [
            *map(typed, ("datetime64[ns]", "datetime64[s]", "timestamp[us][pyarrow]")),
            written(pd.Timestamp.date),
            *map(dated, ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", " %d/%m/%y ")),
            *map(dated, ("%d-%b-%y", "%B %d, %Y", "%d %b %Y", "%a, %d %b %Y")),
        ],
    ),
    "moment": (
        list(pd.date_range("2021-03-14 01:30", periods=12, freq="29h", tz="UTC")),
        [
            typed("datetime64[us, UTC]"),
            typed("datetime64[ns, America/New_York]"),
            written(lambda moment: moment.tz_convert("Europe/Berlin").isoformat()),
            *map(dated, ("%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p")),
        ],
    ),
}
LABELS = [
    ["a", "b", "c", "d"],
    [" a", "b ", "c\u00a0d", "e\u0301"],
    ["a", "a", "a.1", " a"],
    ["", "a", "A", "x0"],
    [0, 1, 2, 3],
    [3, 0, 1100, -1],
    [1100.0, 1100.5, 2.0, 0.25],
    [("a", 1), ("a", 2), ("b", 1), ("b", "c")],
    ["a", 7, 2.5, ("a", 1)],
]


@st.composite
def odd_frames(draw):
    """Two frames that mean the same, and a target."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    first = pd.Series(random.normal(size=ROWS))
    frames = [first], [first]
    for kind in draw(st.lists(st.sampled_from(sorted(KINDS)), min_size=2, max_size=3)):
        values, spellings = KINDS[kind]
        cells = pd.Series([values[n] for n in random.integers(len(values), size=ROWS)])
        gaps = random.random(ROWS) < draw(st.sampled_from([0, 0.2]))
        for frame in frames:
            column = spellings[draw(st.integers(0, len(spellings) - 1))](cells.mask(gaps))
            if word := draw(st.sampled_from([None, None, None, "", " ", "NA", " n/a", "?"])):
                column = column.astype(object).mask(gaps, word)
            frame.append(column)
    labels = pd.Index(draw(st.sampled_from(LABELS))[: len(frames[0])], tupleize_cols=False)
    training, new = (pd.concat(frame, axis=1).set_axis(labels, axis=1) for frame in frames)
    return training, new, random.normal(size=ROWS)


@given(odd_frames(), st.sampled_from([ROWS, 7, 1]), st.booleans())
def test_three_ways_agree_on_odd_frames(bare, frames, rows, reverse):
    training, new, y = frames
    model = exported(training, y)
    expected = model.predict(training)[:rows]
    np.testing.assert_allclose(bare(training)[:rows], expected, atol=1e-9)
    new = new[:rows].set_axis([5] * rows)
    if reverse and new.columns.is_unique and "" not in new:  # Else the order gives the names.
        new = new.iloc[:, ::-1]
    for predict in (model.predict, bare, from_file):
        np.testing.assert_allclose(predict(new), expected, atol=1e-9)


def test_the_pickle_reads_the_values_that_training_read(bare):
    """The hardest cells, each in one column with the values that training must have made."""
    cells = ["1'234.5", "12-", "(3)", "£ 4", "5 %", "1e3", ".5", "+7", "inf", "--", "None", 8, 2.5]
    values = [1234.5, -12, -3, 4, 5, 1000, 0.5, 7, np.nan, np.nan, np.nan, 8, 2.5]
    X, y = pd.DataFrame({"a": cells}), np.arange(13.0)
    expected = exported(pd.DataFrame({"a": values}), y).predict(pd.DataFrame({"a": values}))
    exported(X, y)
    np.testing.assert_allclose(bare(X), expected)


def test_padding_that_training_never_saw(bare):
    X, y = mixed("regression")
    expected = exported(X, y).predict(X)
    np.testing.assert_allclose(bare(X.assign(colour=X["colour"] + " ")), expected)


def test_polars_parquet_arrays_and_two_header_levels(bare):
    X, y = mixed("regression")
    levels = X.set_axis(pd.MultiIndex.from_product([["a", "b"], ["p", "q", "r"]]), axis=1)
    for form, saved in (
        (pl.from_pandas(X), X),
        (X.to_numpy(), pd.DataFrame(X.to_numpy())),
        (levels, levels),
    ):
        expected = exported(form, y).predict(form)
        np.testing.assert_allclose(bare(form), expected)
        np.testing.assert_allclose(from_file(saved, "parquet"), expected)


def test_a_row_that_does_not_show_its_decimal_marks(bare):
    X = pd.DataFrame({"dose": [f"{n},250" for n in range(1, 21)], "ph": np.arange(20) % 7 + 1.125})
    X["price"] = [f"{n % 9},5" for n in range(20)]
    X.loc[19, "dose"] = "0,5"
    model = exported(X, np.arange(20.0) + X["ph"])
    for row in (X[:1], X[:1].assign(price=0.5)):
        for predict in (bare, from_file):
            np.testing.assert_allclose(predict(row), model.predict(row))


def test_settings_for_reading_travel_in_the_pickle(bare):
    X, y = mixed("regression")
    X = X.assign(born=pd.to_datetime(X["born"]), x2=X["x2"].mask(X.index < 5, -99))
    designs = [{"model": "linear"}]
    reading = {"dayfirst": True, "decimal": ",", "na_values": ["-99", "n.d."]}
    search = quick_search("regression", n_trials=None, designs=designs, **reading).fit(X, y)
    Path("model.pkl").write_bytes(pickle.dumps(search.best_estimator_))
    plain = X.assign(born=pd.Timestamp("2002-02-01"), x0=1.25, x2=np.nan, colour=None)
    for predict in (search.predict, bare):
        for gap in (-99, "-99,0", "n.d."):
            spelled = X.assign(born="01/02/2002", x0="1,250", x2=gap, colour="n.d.")
            np.testing.assert_allclose(predict(spelled), search.predict(plain))


@pytest.mark.parametrize("time", ["21:30", "12:30", "00:30"])
def test_one_time_of_day_on_a_twelve_hour_clock(bare, time):
    X, y = mixed("regression")
    model, moment = exported(X, y), pd.Timestamp(f"2002-03-18 {time}")
    expected = model.predict(X[:1].assign(born=moment))
    for predict in (model.predict, bare, from_file):
        row = X[:1].assign(born=moment.strftime("%m/%d/%Y %I:%M %p"))
        np.testing.assert_allclose(predict(row), expected)


def test_truth_values_for_zeros_and_ones(bare):
    X, y = numeric("regression")
    model = exported(X.assign(x0=(X["x0"] > 0) * 1), y)
    expected = model.predict(X.assign(x0=(X["x0"] > 0) * 1))
    for predict in (model.predict, bare, from_file):
        np.testing.assert_allclose(predict(X.assign(x0=X["x0"] > 0)), expected)


@pytest.mark.parametrize("labels", [range(6), range(1100, 1112, 2)])
def test_integer_labels_go_by_name(bare, labels):
    X, y = numeric("regression")
    X.columns = labels
    model, selector = exported(X, y), SubspaceSelector(k=2).fit(X, y)
    np.testing.assert_array_equal(selector.transform(X.iloc[:, ::-1]), selector.transform(X))
    for predict in (model.predict, bare, from_file):
        np.testing.assert_allclose(predict(X.iloc[:, ::-1]), model.predict(X.to_numpy()))
    for predict in (model.predict, bare, from_file, selector.transform):
        with pytest.raises((ValueError, KeyError), match="lacks"):
            predict(X.set_axis(X.columns + 2, axis=1))


def test_a_row_of_numbers_is_not_taken_for_the_header_of_an_array():
    X, y = numeric("regression")
    model = exported(X.to_numpy(), y, k=1)
    position = int(model.features_[0].removeprefix("x"))
    with pytest.raises(ValueError, match="--no-header"):
        from_file(X.set_axis([position, 0.3, 0.4, 0.5, 0.6, 0.7], axis=1))


@pytest.mark.parametrize("parsed", [False, True])
@pytest.mark.parametrize(
    "unlike",
    [
        lambda days: days.dt.as_unit("s").astype("int64"),
        lambda days: days.dt.as_unit("ms").astype("int64") / 1.0,
        lambda days: days.dt.year,
        lambda days: days.dt.strftime("01/%m/%Y"),
    ],
    ids=["seconds", "milliseconds", "years", "ambiguous"],
)
def test_dates_that_could_mean_anything_are_refused(bare, parsed, unlike):
    X, y = mixed("regression")
    days = pd.to_datetime(X["born"])
    model = exported(X.assign(born=days) if parsed else X, y)
    for predict in (model.predict, bare, from_file):
        with pytest.raises(ValueError, match="'born'"):
            predict(X.assign(born=unlike(days)))
        compact = X.assign(born=days.dt.strftime("%Y%m%d").astype(int))
        np.testing.assert_allclose(predict(compact), model.predict(X))


@pytest.mark.parametrize("cell", ["about 3", "1,250"])
def test_doubtful_text_among_numbers_is_refused(bare, cell):
    X, y = numeric("regression")
    for predict in (exported(X, y).predict, bare):
        with pytest.raises(ValueError, match="'x1'"):
            predict(X.assign(x1=cell))


@pytest.mark.parametrize("voting", ["soft", "hard", "stacking(passthrough=true)"])
def test_global_options_of_scikit_learn_change_nothing(voting):
    X, y = mixed()
    own = BaggingClassifier(make_pipeline(StandardScaler(), LogisticRegression()), 2)
    models = ["svc(scale=robust)", "kernel_ridge(whiten=3)", "lightgbm(rounds=5)", own]
    fitted = SubspaceEnsembleClassifier(model=models, voting=voting, folds=2).fit(X, y)
    model, expected = pickle.loads(pickle.dumps(fitted.estimator_)), fitted.predict(X)
    for output in ("pandas", "polars"):
        with sklearn.config_context(transform_output=output, enable_metadata_routing=True):
            np.testing.assert_array_equal(model.predict(X), expected)


def test_the_pickle_holds_no_code():
    X, y = mixed("regression")
    exported(X, y)
    words = {
        word
        for _, word, _ in pickletools.genops(Path("model.pkl").read_bytes())
        if type(word) is str
    }
    assert not {word for word in words if word.startswith(("cloudpickle", "subspacer"))}
    assert not words & {"eval", "exec", "compile"}


def test_a_pickle_of_the_first_format_gets_the_present_reader():
    X, y = mixed("regression")
    expected = exported(X, y).predict(X)
    model = pickle.loads(Path("model.pkl").read_bytes())
    manifest = json.loads(model.manifest_) | {"format": 1}
    del manifest["ranges"]
    model.steps[0], model.manifest_ = ("read", None), json.dumps(manifest)
    Path("model.pkl").write_bytes(pickle.dumps(model))
    np.testing.assert_allclose(from_file(X), expected)


def test_joblib_and_deepcopy_take_the_reader_from_deep_in_a_program():
    """Both recurse through its nested functions, and Python allows 1,000 calls in all."""
    X, y = mixed()
    X["lap"] = [f"0:0{n % 5}:30" for n in range(len(y))]
    search = quick_search(n_trials=1).fit(X, y)

    def copied(depth):
        if depth:
            return copied(depth - 1)
        return joblib.load(*joblib.dump(copy.deepcopy(search), "search.joblib"))

    np.testing.assert_array_equal(copied(150).predict_proba(X), search.predict_proba(X))

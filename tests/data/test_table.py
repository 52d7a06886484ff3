import numpy as np
import pytest
from helpers import numeric, read

from subspacer.errors import UserError

pytestmark = pytest.mark.filterwarnings("ignore")


def test_empty_targets_are_counted():
    X, y = numeric()
    table, _ = read(X.assign(y=np.where(np.arange(120) < 7, np.nan, y)))
    assert len(table.y) == 113
    assert "7 rows with an empty target" in table.notes[0]


@pytest.mark.parametrize(("y", "message"), [("a", "only one class"), (2.5, "constant")])
def test_nothing_to_learn(y, message):
    with pytest.raises(UserError, match=message):
        read(numeric()[0].assign(y=y))


def test_integer_target_with_many_values_is_regression():
    X, y = numeric("regression")
    assert read(X.assign(y=y.round().astype(int)))[0].target.kind == "regression"


def test_ids_row_numbers_and_constants_are_ignored():
    X, y = numeric()
    n = np.random.default_rng(0).permutation(120)
    table, _ = read(
        X.assign(y=y, ref=[f"r{i}" for i in n], row=range(120), order_id=n * 7, price=n * 7, one=1)
    )
    reasons = {column.name: column.reason.split(":")[0] for column in table.ignored}
    assert reasons == {"ref": "id", "row": "row number", "order_id": "id", "one": "constant"}


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_target_in_disguise(task):
    X, y = numeric(task)
    recoded = np.exp(y / 200) if task == "regression" else np.array(["q", "p", "r"])[y]
    for leak in (y, recoded):
        with pytest.raises(UserError, match="'leak' is the target in disguise"):
            read(X.assign(y=y, leak=leak))
        assert not read(X.assign(y=y, leak=leak), drop="leak")[1]
        assert not read(X.assign(y=y, leak=leak), keep="leak")[1]
    near = y + np.random.default_rng(0).normal(0, 0.01 * y.std(), len(y))
    assert "Almost the same as the target: 'near'" in read(X.assign(y=y, near=near))[1][0]


def test_repeated_subject_id():
    X, y = numeric()
    frame = X.assign(y=y, patient_id=np.arange(120) // 3)
    with pytest.raises(UserError, match=r"'patient_id'.*`group`"):
        read(frame)
    assert "patient_id" not in read(frame, group="patient_id")[0].names
    assert "patient_id" not in read(frame, drop="patient_id")[0].names


@pytest.mark.parametrize("code", [-200, -999])
def test_spike_in_the_target(code):
    X, _ = numeric()
    frame = X.assign(y=np.where(np.arange(120) < 9, code, np.linspace(1, 60, 120)))
    with pytest.raises(UserError, match=f"--na-values={code}"):
        read(frame)
    assert len(read(frame, na_values=str(code))[0].y) == 111
    assert len(read(frame, trust_target=True)[0].y) == 120

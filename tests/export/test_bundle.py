import json
from pathlib import Path

import pytest

from subspacer.errors import UserError
from subspacer.export import bundle

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "newer Subspacer"),
        ({"libraries": {"scikit-learn": "0.1"}}, "scikit-learn 0.1.*export"),
    ],
)
def test_manifest_is_checked_before_the_pickle_is_opened(change, message):
    Path("m.pkl").write_bytes(b"not a pickle")
    Path("m.pkl.json").write_text(
        json.dumps({"format": 1, "subspacer": "9", "libraries": {}} | change)
    )
    with pytest.raises(UserError, match=message):
        bundle.load(Path("m.pkl"))

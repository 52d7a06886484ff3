from pathlib import Path

import pytest

from subspacer.errors import UserError
from subspacer.files import replacing


def test_a_failed_write_leaves_the_old_file():
    path = Path("model.pkl")
    path.write_text("old")
    with pytest.raises(UserError, match="No space"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("model.pkl", "old")]

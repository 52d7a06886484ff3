import pytest

from subspacer.errors import redact


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:s3cret@db/x",
        "https://ann:s3@c/ret@host",
        "postgresql://db/x?password=s3cret",
    ],
)
def test_passwords_are_removed(url):
    assert "s3" not in redact(f"cannot reach {url} today")
    assert redact(f"cannot reach {url} today").endswith(" today")

"""What the data layer needs to know of a study's settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class TableOptions:
    """The first fields are the settings of the same names."""

    target: str | int | None = None
    task: str | None = None
    positive_class: Any = None
    event: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    na_values: Sequence[str] = ()
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    header: bool | int | None = None
    skip_lines: Sequence[int] = ()
    sheet: str | int | None = None
    labels: str | None = None
    trust_target: bool = False
    # The rest are no settings.
    # When predicting, a row of empty cells between others still needs its output.
    keep_empty_rows: bool = False
    # The encoding of a file that is not UTF-8 and has no byte order mark.
    usual_encoding: str | None = None
    # Digests of the lines that training skipped right under its header.
    subheaders: Sequence[str] = ()
    features_in_rows: bool = False
    # The columns of such a file that training found not to be samples.
    annotation_columns: Sequence[str] = ()
    # The form of its sample columns' names, such as `LFQ intensity {}`.
    sample_pattern: str = ""
    # How often it had each feature name that it had more than once.
    repeated_names: Mapping[str, int] | None = None

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> TableOptions:
        given = {f.name: settings.get(f.name) for f in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None})

"""Weka's ARFF. What liac-arff does not know is respelled or taken out before it parses."""

import re

import arff
import pandas as pd

from subspacer.data.formats.text import Text
from subspacer.data.frames import from_python
from subspacer.data.grid import RawTable, unused_name
from subspacer.errors import UserError

_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute\s+('.*?'|".*?"|[^\s{]+)[ \t]*(.*?)[ \t]*$""")
_DATA = re.compile(r"(?im)^[ \t]*@data\s*?$")
_KEEL_ROLES = re.compile(r"(?im)^[ \t]*@(in|out)puts?\b.*")
_WEIGHT = re.compile(r"(?<=\S)\s*,?\s*\{\s*([\d.eE+-]+)\s*\}\s*$")
_JAVA_DATE_PARTS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "Z": "%z", "XXX": "%z", "EEE": "%a"},
}


def read_arff(text: Text) -> RawTable:
    header, *rest = _DATA.split(text.lines().read().lstrip("\ufeff"), maxsplit=1)
    dates: dict[str, str] = {}

    def plain(found: re.Match[str]) -> str:
        name, kind = found.groups()
        if date := re.match(r"(?i)date\b\s*(.*)", kind):
            dates[name.strip("'\"")], kind = _date_format(date[1]), "string"
        elif re.match(r"(?i)(integer|real|numeric)\b", kind):  # A range may follow.
            kind = "numeric"
        elif kind.lower() == "relational":
            raise UserError(f"The attribute {name} is relational: it holds a table in each row.")
        return f"@attribute {name} {kind}"

    header = _ATTRIBUTE.sub(plain, _KEEL_ROLES.sub("", header))
    rows, weights = "".join(rest).split("\n"), []
    for n, row in enumerate(rows):
        if row.strip() and not row.lstrip().startswith("%"):
            found = _WEIGHT.search(row) if row.rstrip().endswith("}") else None
            rows[n] = row[: found.start()] if found else row
            weights.append(float(found[1]) if found else 1.0)
    try:
        parsed = arff.loads(f"{header}@data" + "\n".join(rows))
    except arff.ArffException as error:
        raise ValueError(str(error)) from error
    frame = pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]])
    nominal = [name for name, kind in parsed["attributes"] if isinstance(kind, list)]
    frame = frame.astype(dict.fromkeys(nominal, "category"))
    for name, date_format in dates.items():
        frame[name] = pd.to_datetime(frame[name], format=date_format, utc=True)
    if set(weights) <= {1.0}:
        return from_python(frame)
    raw = from_python(frame.assign(**{(name := unused_name("weight", frame)): weights}))
    raw.weights = name
    raw.notes.append(f"The rows have weights, which are used. To ignore them, `drop` {name!r}.")
    return raw


def _date_format(java: str) -> str:
    """From a pattern of Java's SimpleDateFormat, in which quoted text stands for itself."""
    if java[:1] in ("'", '"'):
        java = java[1:-1].replace("\\'", "'")

    def part(found: re.Match[str]) -> str:
        return found[1] if found[2] is None else _JAVA_DATE_PARTS.get(found[0], found[0])

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", part, java) or "ISO8601"

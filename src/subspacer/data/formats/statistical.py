"""Stata, SPSS and SAS files."""

from pathlib import Path

from subspacer.data import limits
from subspacer.data.cells import as_text
from subspacer.data.formats.text import inner_suffix, plain_file
from subspacer.data.frames import from_python
from subspacer.data.grid import RawTable
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, describe

READERS = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS transport", "read_xport"),
}


def read_statistical(path: Path, options: TableOptions) -> RawTable:
    """Codes that the file declares to be missing are gaps."""
    import pyreadstat

    program, function = READERS[inner_suffix(path)]
    read = getattr(pyreadstat, function)
    try:
        with plain_file(path) as file:
            facts = read(file, metadataonly=True, encoding=options.encoding)[1]
            limits.check_shape(facts.number_rows or 0, facts.number_columns)
            file.seek(0)
            frame, facts = read(file, dates_as_pandas_datetime=True, encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        remedy = "Set `encoding`." if "encoding" in str(error) else "Check that it is whole."
        raise UserError(
            f"Cannot read {path} as a {program} file ({describe(error)}). {remedy}"
        ) from error
    for name, labels in facts.variable_value_labels.items():
        # A scale with words only at its ends, or an age with a code for "refused", stays numbers.
        whole = frame[name].dropna().isin([*labels, ""]).all()
        if options.kinds.get(name, "categorical" if whole else "numeric") == "categorical":
            words = frame[name].map(labels).astype(object)
            frame[name] = words.fillna(frame[name].map(as_text)).astype("category")
    raw = from_python(frame)
    described = zip(raw.frame, map(as_text, facts.column_labels), strict=True)
    raw.annotations = {
        name: text for name, text in described if text.casefold() not in ("", name.casefold())
    }
    return raw

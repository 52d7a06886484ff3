"""An exported model applied to a file, which is read with the names and kinds of training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspacer.data.cells import as_text, is_number
from subspacer.data.column import Column
from subspacer.data.grid import RawTable
from subspacer.data.new_rows import LackingColumns, locate, tidy_frame
from subspacer.data.options import TableOptions
from subspacer.data.sources import REPEATABLE, read_source
from subspacer.errors import UserError
from subspacer.export.checks import checked_values
from subspacer.export.reasons import Explainer, explained_classes
from subspacer.schema import Manifest
from subspacer.stock.answers import with_interval
from subspacer.study import migration
from subspacer.targets import Target, target_for
from subspacer.targets.outputs import Predictions

Exported = tuple[Any, Manifest]
# A model's predictions for some rows, and its whole output if it has one.
Answers = tuple[np.ndarray, np.ndarray | None]


def answers_of(target: Target, model: Any, frame: pd.DataFrame) -> Answers:
    if target.nominal and not hasattr(model, "predict_proba"):
        return model.predict(frame), None
    output = target.output_of(model, frame)
    return model.predict(frame) if target.nominal else output[:, 0], output


def stored_target(manifest: Manifest) -> Target:
    classes = manifest.classes
    positive = 1 if manifest.positive_class is None else classes.index(manifest.positive_class)
    return target_for(manifest.target, classes, positive, manifest.target_options)


def _headings(columns: Sequence[Column]) -> list[str]:
    """Each column's name, and what pandas writes for its label."""
    return [text for column in columns for text in (column.name, str(column.label).strip())]


def _ways_to_read(given: TableOptions, trained: Mapping[str, Any]) -> list[TableOptions]:
    """Laid out as training's file; with its options too; and as any table.

    A file may well be cleaner than training's was, so those options are not forced on it.
    """
    always = {k: v for k, v in trained.items() if k not in (*REPEATABLE, "features_in_rows")}
    given = replace(given, usual_encoding=trained.get("encoding"), **always)
    laid_out = replace(given, features_in_rows=trained.get("features_in_rows", False))
    unset = {k: v for k, v in trained.items() if k in REPEATABLE and getattr(given, k) is None}
    ways = [laid_out, replace(laid_out, **unset), given]
    return [way for n, way in enumerate(ways) if way not in ways[:n]]


class AppliedModel:
    """The file's cells are checked and tidied here, since only we know its reading options.

    `other_columns` are read from the file as training read them too, though the model needs none.
    """

    def __init__(
        self,
        model: Path | Exported,
        source: str,
        settings: Mapping[str, Any],
        id_column: str | None = None,
        other_columns: Sequence[Column] = (),
    ) -> None:
        self.model, self.manifest = (
            migration.load_model(model) if isinstance(model, Path) else model
        )
        self.target = stored_target(self.manifest)
        columns = [Column.from_json(column) for column in self.manifest.columns]
        options = TableOptions.among(settings)
        self.options = replace(options, na_values=[*self.manifest.na_values, *options.na_values])
        # Ids and codes are read as text, so that `007` stays as it is.
        coded = [column for column in (*columns, *other_columns) if column.kind == "categorical"]
        as_typed = [*_headings(coded), *filter(None, [id_column])]
        kinds = {column.name: column.kind for column in (*columns, *other_columns)}
        kinds |= dict.fromkeys(as_typed, "categorical")
        reading = replace(self.options, kinds=kinds, keep_empty_rows=True)
        if options.header is None and self.manifest.target.isdecimal() and self.manifest.headerless:
            reading = replace(reading, header=False)
        self.raw = self._read(source, reading, columns, other_columns)
        values, notes = checked_values(self.raw, columns, self.options, self.manifest.ranges)
        if reading.header is None and self.manifest.headerless and self.raw.place == "line":
            self._check_numbered_header(columns)
        self.raw.notes += notes
        self.id_column = id_column or self.raw.key
        self._frame = tidy_frame(values, columns)

    def _read(
        self, source: str, given: TableOptions, columns: list[Column], others: Sequence[Column]
    ) -> RawTable:
        """In the first way that gives the model's columns."""
        failures: list[tuple[float, UserError]] = []
        for options in _ways_to_read(given, self.manifest.reading):
            try:
                raw = read_source(source, options, _headings([*columns, *others]))
                if options.header is False and self.manifest.target.isdecimal():
                    self._restore_target_position(raw, int(self.manifest.target))
                locate(raw, columns)
                return raw
            except UserError as error:
                # The way that found the most columns has the most useful error.
                lacking = (
                    len(error.names) if isinstance(error, LackingColumns) else len(columns) - 0.5
                )
                failures.append((lacking, error))
        raise min(failures, key=itemgetter(0))[1]

    def _check_numbered_header(self, columns: Sequence[Column]) -> None:
        """pandas heads an array's columns 0, 1, 2... A row with some of those is no header."""
        numbers = {name for name in self.raw.frame if is_number(name)}
        by_label = columns[0].name not in self.raw.frame
        if by_label and numbers != {str(n) for n in range(len(numbers))}:
            raise UserError(
                "The file has numbers where column names are expected. If it has no header, pass "
                "--no-header. If these are the names, pass their line's number with --header."
            )

    def _restore_target_position(self, raw: RawTable, target: int) -> None:
        """A headerless file may come without its target column, which shifts those after it."""
        width, trained = raw.frame.shape[1], self.manifest.width
        if width == trained - 1:
            raw.frame.columns = [str(n) for n in range(trained) if n != target]
        elif width != trained:
            raise UserError(
                f"The model was trained on {trained} unnamed columns; this has {width}."
            )

    @cached_property
    def answers(self) -> Answers:
        return answers_of(self.target, self.model, self._frame)

    def _reasons(self, count: int) -> dict[str, np.ndarray]:
        classes = explained_classes(self.model, self._frame, getattr(self.target, "positive", None))
        effects, columns = Explainer(self.model).effects(self._frame, classes), {}
        largest = np.argsort(-abs(effects), axis=1, kind="stable")[:, :count]
        for number, places in enumerate(largest.T, 1):
            columns[f"reason_{number}"] = np.array(self.manifest.features, dtype=object)[places]
            columns[f"reason_{number}_effect"] = effects[np.arange(len(places)), places]
        return columns

    def predictions(self, level: float | None = None, reasons: int | None = None) -> pd.DataFrame:
        """One row per row read: any id, `prediction`, the probabilities, and what was asked for."""
        labels, output = self.answers
        columns = {} if output is None else self.target.prediction_columns(Predictions(output))
        columns["prediction"] = labels
        if level is not None:
            try:
                columns |= with_interval(self.model, self._frame, level)
            except ValueError as error:
                raise UserError(str(error)) from error
        frame = pd.DataFrame(columns | (self._reasons(reasons) if reasons else {}))
        if self.id_column is not None:
            name = self.raw.find(self.id_column, "--id")
            frame.insert(
                0, name, self.raw.frame[name].map(as_text).to_numpy(), allow_duplicates=True
            )
        return frame

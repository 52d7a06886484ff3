"""An exported model's training table, and an outside table read beside it."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from subspacer.data import cells
from subspacer.data.column import Column
from subspacer.data.new_rows import aliases, read_columns
from subspacer.data.table import Table
from subspacer.engine.scoring import Scorer
from subspacer.errors import UserError
from subspacer.evidence import overlap
from subspacer.evidence.shift import Profile, shifts
from subspacer.export.checks import training_ranges
from subspacer.records import Shift
from subspacer.schema import Manifest
from subspacer.settings import Settings
from subspacer.study.folder import ROOT, StudyFolder
from subspacer.study.predict import AppliedModel, Exported
from subspacer.study.result import StudyResult

logger = logging.getLogger(__name__)


def find_study(
    path: Path, manifest: Manifest, storage: str | None
) -> tuple[StudyFolder, StudyResult]:
    """The study that made this model: in this folder, beside the model, or around it."""
    why = f"The study {manifest.study!r} is not in {ROOT}/."
    path = path.resolve()
    for root in dict.fromkeys([ROOT.resolve(), path.parent / ROOT, *path.parents[2:3]]):
        folder = StudyFolder(root, manifest.study)
        try:
            if not (folder / "id").exists():
                continue
            study = StudyResult.load(folder, storage if folder.storage else None)
        except (UserError, OSError) as error:
            why = f"The study {manifest.study!r} cannot be read. {error}"
            continue
        if study.definition.data["digest"] == manifest.data.get("digest"):
            return folder, study
        why = f"The study {manifest.study!r} here holds another table than the model's."
    raise UserError(why)


class OutsideTable:
    """A model applied to a file, with all that the file has of the training table's columns.

    Attributes
    ----------
    study, why_no_study
        The model's study, or the reason that it is not at hand.
    columns
        The training table's columns. Without the study, only those that the model reads.
    positions, values
        Which of them the file has in a readable form, and their values in it.
    unreadable
        Why a column that the file has could not be read, by position.
    private_as
        The stored files that results are drawn from.
    """

    def __init__(self, path: Path, exported: Exported, source: str, settings: Settings) -> None:
        self.manifest = exported[1]
        self.study: StudyResult | None = None
        self.why_no_study, self.private_as = "", []
        self.columns: Sequence[Column] = [
            Column.from_json(column) for column in self.manifest.columns
        ]
        self._ranges = self.manifest.ranges
        try:
            folder, self.study = find_study(path, self.manifest, settings.storage)
        except UserError as error:
            logger.info("The model's study is not at hand.", exc_info=True)
            self.why_no_study = str(error)
        else:
            table, self.private_as = self.study.problem.table, folder.table_copy
            self.columns = table.columns
            self._ranges = training_ranges(table, np.arange(len(table.columns)))
        self.applied = AppliedModel(exported, source, dict(settings), other_columns=self.columns)
        raw, known = self.applied.raw, aliases(self.columns)
        labels = (*raw.names, *raw.sources.values())
        names = {*raw.names, *(known.get(cells.name_key(cells.as_text(x))) for x in labels)}
        present = [n for n, column in enumerate(self.columns) if column.name in names]
        self.unreadable: dict[int, str] = {}
        self.values = self._read(present)
        self.positions = np.setdiff1d(present, list(self.unreadable)).astype(int)

    def _read(self, positions: list[int]) -> np.ndarray:
        """A bad cell in a column that the model does without only costs that column."""
        raw, columns = self.applied.raw, [self.columns[n] for n in positions]
        try:
            return read_columns(raw, columns, self.applied.options, self._ranges)
        except UserError as error:
            if half := len(positions) // 2:
                return np.hstack([self._read(positions[:half]), self._read(positions[half:])])
            self.unreadable[positions[0]] = str(error)
            return np.empty((len(raw.frame), 0))

    @property
    def shared(self) -> list[Column]:
        return [self.columns[n] for n in self.positions]

    def shifted(self, rows: np.ndarray, groups: np.ndarray | None) -> list[Shift]:
        columns, manifest = self.shared, self.manifest
        now = Profile.of(self.values[rows], columns, None if groups is None else groups[rows])
        if self.study:
            table = self.study.problem.table
            before = Profile.of(table.values, columns, table.groups, self.positions)
        else:
            count = manifest.data.get("rows", len(rows))
            before = now.as_in_manifest(columns, manifest.ranges, count)
        return shifts(columns, before, now, set(manifest.features))

    def training_rows(self, scorer: Scorer) -> int:
        """How many of the scored rows the model was fitted on, as far as can be told."""
        rows, y, values = scorer.rows, scorer.y, self.values[scorer.rows]
        if self.study:
            return overlap.repeated_rows(self.study.problem.table, self.positions, values, y)
        # A manifest can only tell the whole table: by its rows, and each column's range and mean.
        then = self.manifest.ranges
        if not then or len(rows) != self.manifest.data.get("rows"):
            return 0
        table = Table(values, tuple(self.shared), y, scorer.target, rows)
        now = training_ranges(table, np.arange(len(table.columns)))
        same = all(np.allclose(now.get(name, np.nan), then[name], 1e-6, 0) for name in then)
        return len(rows) * same

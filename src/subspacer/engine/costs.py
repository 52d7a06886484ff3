"""How long jobs will take."""

from subspacer.catalogue import Size
from subspacer.design import SPARSE, Member, Spec, parse_spec, transform_of
from subspacer.engine.jobs import Fit, Job, Predict, Rank
from subspacer.engine.problem import Problem
from subspacer.transforms import TRANSFORMS

SECONDS_PER_ENCODED_CELL, SHARING_MEMBERS = 1e-8, 4
SECONDS_PER_SPARSE_COLUMN = 3e-6


class Costs:
    """Each method's own rough formula, times a factor that timed runs learn from real fits.

    A run by trial count must not depend on the machine's speed, so it learns nothing.
    """

    def __init__(self, problem: Problem, *, learn: bool) -> None:
        self.problem, self._learn = problem, learn
        self._factors: dict[object, float] = {}

    def _factor(self, role: str, spec: Spec) -> float:
        return self._factors.get((role, spec)) or self._factors.get((role, spec.name), 1.0)

    def model(self, spec: Spec, rows: int, columns: int) -> float:
        return self._model(spec, rows, columns) * self._factor("model", spec)

    def selector(self, spec: Spec, rows: int) -> float:
        return self._selector(spec, rows, self.problem.width) * self._factor("selector", spec)

    def member(self, member: Member, rows: int) -> float:
        """One fit of the member's model. A natural size is guessed at."""
        most = min(self.problem.width, self.problem.max_features or self.problem.width)
        k = {"all": most, "auto": 30}[member.k] if isinstance(member.k, str) else member.k
        return self.model(member.fitting, rows, min(k, most))

    def _model(self, spec: Spec, rows: int, columns: int) -> float:
        size, method = self.problem.size(rows, columns), self.problem.model(spec)
        seconds = SECONDS_PER_ENCODED_CELL * size.cells + self._transform(spec, rows, columns)
        if self.problem.scale(spec) == SPARSE:  # A filled cell costs about three dense ones.
            size = Size(rows, min(columns, 3 * self.problem.table.filled_per_row), size.outputs)
            seconds = SECONDS_PER_ENCODED_CELL * size.cells + SECONDS_PER_SPARSE_COLUMN * columns
            seconds += self._transform(spec, rows, columns)
        elif method.scale == "native":
            size = Size(rows, columns, size.outputs)
        if self.problem.uses_row_space(spec, rows, columns):
            # Several models share the encoding and the inner products, so each pays a part.
            seconds = (seconds + 4e-11 * rows * size.cells) / 2
            size = Size(rows, rows, size.outputs)
        if components := spec.get("whiten"):
            seconds += 1e-3 + 2e-9 * size.cells * min(components, size.columns)
            size = Size(rows, min(components, size.columns), size.outputs)
        return seconds + spec.get("seeds", 1) * method.seconds(size, spec)

    def _transform(self, spec: Spec, rows: int, columns: int) -> float:
        method = TRANSFORMS[(transform := transform_of(spec)).name]
        if method.whole_rows:  # It reads every column, but a few members share its result.
            columns = max(columns, self.problem.width // SHARING_MEMBERS)
        if method.takes_sparse and self.problem.table.is_sparse:
            columns = min(columns, 5 * self.problem.table.filled_per_row)
        return method.seconds(self.problem.size(rows, columns), transform)

    def _selector(self, spec: Spec, rows: int, columns: int) -> float:
        method = self.problem.selector(spec)
        if method.composite:
            seconds = 0.0
            for step in map(parse_spec, spec.get("of", method.defaults["of"])):
                seconds += self._selector(step, rows, columns)
                columns = min(columns, step.get("k", columns)) if spec.name == "chain" else columns
            return seconds
        rows = min(rows, method.most_rows)
        size = self.problem.size(rows, min(columns, self.problem.most_ranked(spec, rows)))
        if self.problem.table.is_sparse:
            columns = min(columns, 5 * self.problem.table.filled_per_row)
            size = self.problem.size(rows, columns) if method.takes_sparse else size
        seconds = SECONDS_PER_ENCODED_CELL * rows * columns + self._transform(spec, rows, columns)
        return seconds + method.seconds(size, spec)

    def observe(self, job: Job, seconds: float) -> None:
        rows = len(job.fold.train)
        if not self._learn:
            return
        if isinstance(job, Rank):
            role, guess = "selector", self._selector(job.spec, rows, self.problem.width)
        elif isinstance(job, Predict | Fit):
            role, guess = "model", self._model(job.spec, rows, len(job.columns))
        else:
            return
        for key, pace in (((role, job.spec), 0.5), ((role, job.spec.name), 0.2)):
            before = self._factors.get(key, seconds / guess)
            self._factors[key] = before + pace * (seconds / guess - before)

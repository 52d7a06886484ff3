"""Writing many finished trials to Optuna's database in one transaction.

`Study.add_trial` takes two queries for each parameter: 30 ms a trial, which is more than an
ensemble of cached members costs. The tables are those of Optuna's versioned schema.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy
from optuna.distributions import distribution_to_json
from optuna.trial import FrozenTrial

_PARTS = ("trial_params", "trial_values", "trial_intermediate_values", "trial_user_attributes")
_TIMES = ("datetime_start", "datetime_complete")


class BulkWriter:
    def __init__(self, engine: sqlalchemy.Engine, name: str) -> None:
        self._engine, self._name, schema = engine, name, sqlalchemy.MetaData()
        schema.reflect(engine, only=["studies", "trials", *_PARTS])
        self._tables = schema.tables

    def write(self, trials: Sequence[FrozenTrial]) -> None:
        studies, table = self._tables["studies"], self._tables["trials"]
        rows = defaultdict[str, list[dict[str, Any]]](list)
        with self._engine.begin() as connection:
            named = sqlalchemy.select(studies.c.study_id).where(studies.c.study_name == self._name)
            study = connection.execute(named.with_for_update()).scalar_one()
            count = sqlalchemy.select(sqlalchemy.func.count()).where(table.c.study_id == study)
            for number, trial in enumerate(trials, connection.execute(count).scalar_one()):
                heading = {"study_id": study, "number": number, "state": trial.state.name}
                times = {key: _utc(getattr(trial, key)) for key in _TIMES}
                added: Any = connection.execute(table.insert(), heading | times)
                (key,) = added.inserted_primary_key
                for part, found in zip(_PARTS, _parts(trial), strict=True):
                    rows[part] += [row | {"trial_id": key} for row in found]
            for part in filter(rows.get, _PARTS):
                connection.execute(self._tables[part].insert(), rows[part])


def _utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def _parts(trial: FrozenTrial) -> list[list[dict[str, Any]]]:
    """The trial's rows in each of `_PARTS`."""
    params = [
        {
            "param_name": name,
            "param_value": distribution.to_internal_repr(trial.params[name]),
            "distribution_json": distribution_to_json(distribution),
        }
        for name, distribution in trial.distributions.items()
    ]
    values = [{"objective": 0, "value": v, "value_type": "FINITE"} for v in trial.values or ()]
    steps = [
        {"step": step, "intermediate_value": value, "intermediate_value_type": "FINITE"}
        for step, value in trial.intermediate_values.items()
    ]
    attributes = [{"key": k, "value_json": json.dumps(v)} for k, v in trial.user_attrs.items()]
    return [params, values, steps, attributes]

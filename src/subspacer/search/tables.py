"""Reading and writing a study in the tables of Optuna's versioned schema.

Optuna's own storage takes half a second to import, and 30 ms to add a trial, which is more than an
ensemble of cached members costs. Here a batch of trials is one transaction.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import sqlalchemy
from optuna.distributions import BaseDistribution, distribution_to_json, json_to_distribution
from optuna.trial import FrozenTrial
from sqlalchemy import func, select

_PARTS = ("trial_params", "trial_values", "trial_intermediate_values", "trial_user_attributes")
_TIMES = ("datetime_start", "datetime_complete")


class Tables:
    """Methods take a study's id in the database, which `studies` gives."""

    def __init__(self, engine: sqlalchemy.Engine) -> None:
        self.engine, self._schema = engine, sqlalchemy.MetaData()
        self._trials = self["trials"]

    def __getitem__(self, name: str) -> sqlalchemy.Table:
        return sqlalchemy.Table(name, self._schema, autoload_with=self.engine)

    def _rows(self, query: Any) -> list[Any]:
        with self.engine.connect() as connection:
            return list(connection.execute(query))

    def studies(self) -> dict[str, int]:
        return dict(self._rows(select(*self["studies"].c["study_name", "study_id"])))

    def create_study(self, name: str) -> None:
        # Another process may just have made it.
        with suppress(sqlalchemy.exc.IntegrityError), self.engine.begin() as connection:
            study = _insert(connection, self["studies"], {"study_name": name})
            direction = {"study_id": study, "direction": "MAXIMIZE", "objective": 0}
            _insert(connection, self["study_directions"], direction)

    def attribute(self, study: int, key: str) -> Any:
        table = self["study_user_attributes"]
        found = self._rows(select(table.c.value_json).filter_by(study_id=study, key=key))
        return json.loads(found[0][0]) if found else None

    def set_attribute(self, study: int, key: str, value: Any) -> None:
        table, place = self["study_user_attributes"], {"study_id": study, "key": key}
        with self.engine.begin() as connection:
            connection.execute(table.delete().filter_by(**place))
            _insert(connection, table, place | {"value_json": json.dumps(value)})

    def trial_attributes(self, study: int, key: str) -> list[Any]:
        """In the trials' order, of those that have it."""
        table, trials = self["trial_user_attributes"], self._trials
        query = select(table.c.value_json).filter_by(key=key).join(trials).filter_by(study_id=study)
        return [json.loads(text) for (text,) in self._rows(query.order_by(trials.c.number))]

    def distributions(self, study: int) -> dict[str, BaseDistribution]:
        named = select(*self["trial_params"].c["param_name", "distribution_json"]).distinct()
        rows = self._rows(named.join(self._trials).filter_by(study_id=study))
        return {name: json_to_distribution(text) for name, text in rows}

    def add_trials(self, study: int, trials: Sequence[FrozenTrial]) -> None:
        rows = defaultdict[str, list[dict[str, Any]]](list)
        with self.engine.begin() as connection:
            # Locked, as Optuna does it, so that no two trials get one number.
            connection.execute(select(self["studies"]).filter_by(study_id=study).with_for_update())
            count = select(func.count()).where(self._trials.c.study_id == study)
            for number, trial in enumerate(trials, connection.execute(count).scalar_one()):
                heading = {"study_id": study, "number": number, "state": trial.state.name}
                times = {key: _utc(getattr(trial, key)) for key in _TIMES}
                key = _insert(connection, self._trials, heading | times)
                for part, found in zip(_PARTS, _parts(trial), strict=True):
                    rows[part] += [row | {"trial_id": key} for row in found]
            for part in filter(rows.get, _PARTS):
                connection.execute(self[part].insert(), rows[part])


def _insert(connection: Any, table: sqlalchemy.Table, row: dict[str, Any]) -> int:
    return connection.execute(table.insert(), row).inserted_primary_key[0]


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

"""A copy of an Optuna study that needs no database."""

import optuna


def in_memory(study: optuna.Study) -> optuna.Study:
    """A stored study would pickle its database's URL, password included, and connect on loading."""
    copy = optuna.create_study(study_name=study.study_name, direction=study.direction)
    copy.add_trials(study.get_trials(deepcopy=False))
    for key, value in study.user_attrs.items():
        copy.set_user_attr(key, value)
    return copy

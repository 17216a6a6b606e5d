"""What rmlearn sees of an environment's step: a label."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rmlearn.model.errors import InputError
from rmlearn.model.traces import Step

Info = dict[str, Any]

Labelling = Callable[[Any, Any, Info], Step]
"""From the observation after a step, the action taken and the step's info, to the propositions that are true."""


def label_in_info(observation: Any, action: Any, info: Info) -> Step:
    if "label" not in info:
        raise InputError(f"the step's info has no 'label', only {sorted(info)}: add one, or give a labelling function")
    label: Step = info["label"]
    return label

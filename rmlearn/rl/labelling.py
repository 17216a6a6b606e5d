"""What rmlearn sees of an environment's step: a label, and at a reset the episode's parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from rmlearn.model.errors import InputError
from rmlearn.model.steps import Step, as_params

Info = dict[str, Any]

Labelling = Callable[[Any, Any, Info], Step]
"""From the observation after a step, the action taken and the step's info, to the propositions that are true.

Where a machine has definitions, this is the raw step: facts, or a mapping that holds readings.
"""
Naming = Callable[[Any, Info], Mapping[str, object] | None]
"""From the observation and the info of a reset, to the episode's parameters."""


def label_in_info(observation: Any, action: Any, info: Info) -> Step:
    if "label" not in info:
        raise InputError(f"the step's info has no 'label', only {sorted(info)}: add one, or give a labelling function")
    label: Step = info["label"]
    return label


def params_in_info(observation: Any, info: Info) -> Mapping[str, object] | None:
    """Environments keep other things under this common key too, which are passed over."""
    try:
        return as_params(info.get("params"))
    except InputError:
        return None


def params_at_reset(
    naming: Naming, observation: Any, info: Info, options: Info | None = None
) -> Mapping[str, object] | None:
    """Those that were given to `reset` come first."""
    return params_in_info(observation, options or {}) or naming(observation, info)

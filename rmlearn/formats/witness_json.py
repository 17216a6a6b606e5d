"""A witness in a machine file. Only its form is checked here, and `verify` checks what it proves."""

from __future__ import annotations

from typing import Annotated, Any

import msgspec

from rmlearn.model.errors import InputError
from rmlearn.model.traces import Outcome
from rmlearn.model.witness import Experiment, MachineClass, Observation, Steps, Witness

MAX_PREFIXES, MAX_STEPS = 5_000, 5_000_000
"""Experiments share their steps, so a small file could take hours to replay."""
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Steps(msgspec.Struct, forbid_unknown_fields=True):
    trace: Steps


class _Experiment(msgspec.Struct, forbid_unknown_fields=True):
    prefix: _Count
    continuation: _Count
    steps: _Count
    outcome: Outcome
    rewards: tuple[float, ...] | None = None


class WitnessRecord(msgspec.Struct, rename={"machine_class": "class"}, forbid_unknown_fields=True):
    states: _Count
    machine_class: MachineClass
    prefixes: tuple[_Steps, ...]
    continuations: tuple[_Steps, ...]
    experiments: tuple[_Experiment, ...]

    def witness(self) -> Witness:
        if len(self.prefixes) > MAX_PREFIXES or sum(map(self._length, self.experiments)) > MAX_STEPS:
            raise InputError(f"a witness may have {MAX_PREFIXES:,} prefixes, and {MAX_STEPS:,} steps to replay")
        experiments = tuple(
            Experiment(each.prefix, each.continuation, Observation(each.steps, each.outcome, each.rewards))
            for each in self.experiments
        )
        prefixes, continuations = (tuple(each.trace for each in own) for own in (self.prefixes, self.continuations))
        return Witness(self.states, self.machine_class, prefixes, continuations, experiments)

    def _length(self, each: _Experiment) -> int:
        which = f"the witness's experiment with prefix {each.prefix} and continuation {each.continuation}"
        if each.prefix >= len(self.prefixes) or each.continuation >= len(self.continuations):
            raise InputError(f"{which} names one that is not listed. They count from 0")
        length = len(self.prefixes[each.prefix].trace) + each.steps
        if each.steps > len(self.continuations[each.continuation].trace):
            raise InputError(f"{which} has more steps than that continuation")
        if not length and each.outcome is not Outcome.INCOMPLETE:
            raise InputError(f"{which} ends without a step")
        if each.rewards is not None and len(each.rewards) != length:
            raise InputError(f"{which} has {length} steps in all, but {len(each.rewards)} rewards")
        return length


def witness_document(witness: Witness) -> dict[str, Any]:
    return {
        "states": witness.states,
        "class": witness.machine_class,
        "prefixes": list(map(_steps_document, witness.prefixes)),
        "continuations": list(map(_steps_document, witness.continuations)),
        "experiments": [
            {"prefix": prefix, "continuation": continuation, "steps": seen.steps, "outcome": seen.outcome.value}
            | ({} if seen.rewards is None else {"rewards": list(seen.rewards)})
            for prefix, continuation, seen in witness.experiments
        ],
    }


def _steps_document(steps: Steps) -> dict[str, Any]:
    return {"trace": [sorted(label) for label in steps]}

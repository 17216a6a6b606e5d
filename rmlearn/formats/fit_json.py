"""The record of how a machine was learned, as machine files and legends hold it."""

from __future__ import annotations

import math
from typing import Any, Literal

import msgspec

from rmlearn.formats.doubts_json import Doubt, doubt_document
from rmlearn.formats.witness_json import WitnessRecord, witness_document
from rmlearn.model.guards import Term
from rmlearn.model.leniency import Leniency
from rmlearn.model.machines import Call, Fit, FitObjective, Rule, VerdictName, call_to
from rmlearn.model.sensing import Rates, Sensing, SensingKind
from rmlearn.model.witness import MachineClass

KEYS = {"source": "from", "target": "to", "machine_class": "class"}


class _Rule(msgspec.Struct, rename=KEYS):
    source: str | None
    when: dict[str, bool]
    target: str | None
    call: Call = None
    reward: float | None = None


class _Rates(msgspec.Struct, forbid_unknown_fields=True):
    misses: float
    false_alarms: float
    frequency: float


class _Sensing(msgspec.Struct):
    kind: SensingKind
    log_likelihood: float
    baseline: float
    rates: dict[str, _Rates] = {}


class FitRecord(msgspec.Struct, rename=KEYS):
    objective: FitObjective
    value: int
    lower_bound: int
    machine_class: MachineClass
    callable: tuple[str, ...] = ()
    rules: tuple[_Rule, ...] = ()
    set_aside: int = 0
    noise: float = 0
    fixed_horizon: bool = False
    fatal: tuple[str, ...] = ()
    reward_tolerance: float | Literal["inf"] = 0
    shrinking_prize: bool = False
    sensing: _Sensing | None = None
    verdict: VerdictName | None = None
    doubts: tuple[Doubt, ...] = ()
    witness: WitnessRecord | None = None


def fit_from(proof: FitRecord) -> Fit:
    rules = tuple(
        Rule(rule.source, Term.of(rule.when), rule.target, plainest(rule.call), rule.reward) for rule in proof.rules
    )
    claim = proof.objective, proof.value, proof.lower_bound, proof.machine_class, proof.callable
    leniency = Leniency(proof.noise, proof.fixed_horizon, float(proof.reward_tolerance), proof.shrinking_prize)
    sensing = _sensing(proof.sensing) if proof.sensing else None
    doubts = tuple(doubt.question() for doubt in proof.doubts)
    witness = proof.witness.witness() if proof.witness else None
    return Fit(*claim, rules, proof.set_aside, leniency, proof.fatal, sensing, proof.verdict, doubts, witness)


def _sensing(raw: _Sensing) -> Sensing:
    rates = tuple(Rates(name, *msgspec.structs.astuple(each)) for name, each in raw.rates.items())
    return Sensing(raw.kind, raw.log_likelihood, raw.baseline, rates)


def plainest(call: Call) -> Call:
    """A list of one callee is that callee."""
    return call_to(call) if call and isinstance(call, tuple) else call


def fit_document(fit: Fit) -> dict[str, Any]:
    tolerance = float(fit.leniency.reward_tolerance)
    return {
        "objective": fit.objective,
        "value": fit.value,
        "lower_bound": fit.lower_bound,
        "class": fit.machine_class,
        "callable": list(fit.callable),
        **optional(
            set_aside=fit.set_aside or None,
            fatal=list(fit.fatal) or None,
            noise=fit.leniency.noise or None,
            fixed_horizon=bool(fit.leniency.fixed_horizon) or None,
            reward_tolerance="inf" if math.isinf(tolerance) else tolerance or None,
            shrinking_prize=fit.leniency.shrinking_prize or None,
            sensing=fit.sensing and _sensing_document(fit.sensing),
            verdict=fit.verdict,
            doubts=list(map(doubt_document, fit.doubts)) or None,
        ),
        "rules": [
            {
                "from": rule.source,
                "when": rule.when.literals,
                **optional(call=call_document(rule.call)),
                "to": rule.target,
            }
            | optional(reward=rule.reward)
            for rule in fit.rules
        ],
        **optional(witness=fit.witness and witness_document(fit.witness)),
    }


def _sensing_document(sensing: Sensing) -> dict[str, Any]:
    rates = {name: msgspec.structs.asdict(_Rates(*shares)) for name, *shares in sensing.rates}
    scores = {"kind": sensing.kind, "log_likelihood": sensing.log_likelihood, "baseline": sensing.baseline}
    return scores | optional(rates=rates or None)


def call_document(call: Call) -> str | list[str] | None:
    return list(call) if isinstance(call, tuple) else call


def optional(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}

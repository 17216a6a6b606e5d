"""The machine file: one task or a whole library, as JSON."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.counters_json import CounterRecord, EffectRecord, counters_document, counters_from
from rmlearn.formats.definitions_json import definitions_document, definitions_from
from rmlearn.formats.fit_json import KEYS, FitRecord, call_document, fit_document, fit_from, optional, plainest
from rmlearn.model.errors import InputError
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import Call, Count, Edge, Machine, Tariff
from rmlearn.model.notation import printable
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.work import limited_work

FORMAT = "rmlearn-machine"
VERSION = 4
"""The one that is written. Each version only added keys, so one reader opens them all."""

_NOT_TEXT = "this is not a machine file, which is text in UTF-8"


# Unknown keys are refused because a misspelt "call" or "rejecting" would silently change what a machine does.
class _Edge(msgspec.Struct, rename=KEYS, forbid_unknown_fields=True):
    source: str
    target: str
    when: list[dict[str, bool]]
    call: Call = None
    reward: float | None = None
    chance: float | None = None
    count: tuple[int, int] | None = None


class _Tariff(msgspec.Struct, forbid_unknown_fields=True):
    step: float = 0
    prize: float = 1
    penalty: float = 0


class _Machine(msgspec.Struct, forbid_unknown_fields=True):
    states: tuple[str, ...]
    initial: str
    edges: list[_Edge]
    accepting: str | None = None
    rejecting: str | None = None
    idle_reward: float = 0
    rewards: _Tariff | None = None
    invented: bool = False
    fit: FitRecord | None = None


class _File(msgspec.Struct):
    machines: dict[str, Any]
    root: str | None = None
    propositions: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    columns: dict[str, str] = msgspec.field(default_factory=dict)
    relational: bool = False
    readings: tuple[str, ...] = ()
    probabilities: bool = False
    definitions: dict[str, Any] = {}
    counters: tuple[CounterRecord, ...] = ()
    effects: tuple[EffectRecord, ...] = ()
    exclusive: tuple[tuple[str, ...], ...] = ()
    assumed: dict[str, list[_Edge]] = {}


def from_json(text: str | bytes) -> Library:
    document = _parsed(text.removeprefix("\ufeff") if isinstance(text, str) else decoded(text))
    _check_header(document)
    try:
        file = msgspec.convert(document, _File)
    except msgspec.ValidationError as error:
        raise InputError(printable(str(error))) from None
    if not file.machines:
        raise InputError("the file holds no machines")
    limits.check(len(file.machines), "machines")
    limits.check(len(file.ignore) + len(file.columns) + len(file.readings), "patterns and columns")
    bodies = {name: _body(name, body) for name, body in file.machines.items()}
    _check_counts(bodies.values())
    with limited_work(limits.STEPS_TO_LOAD, "check"):
        machines = {name: _machine(body, file.assumed.get(name, ())) for name, body in bodies.items()}
        columns = tuple((role, name) for name, role in file.columns.items())
        reading = ReadingOptions(file.ignore, columns, file.relational, file.readings, file.probabilities)
        definitions, counters = definitions_from(file.definitions), counters_from(file.counters, file.effects)
        library = Library(machines, file.root, file.propositions, reading, definitions, file.exclusive, counters)
    limits.check_library(library)
    return library


def decoded(content: bytes) -> str:
    limits.check(len(content), "bytes")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise InputError(_NOT_TEXT) from None


def _parsed(text: str) -> Any:
    if not text.strip():
        raise InputError("the file is empty")
    limits.check_text(text)
    try:
        document = json.loads(
            text, object_pairs_hook=_object, parse_float=_finite, parse_int=_whole, parse_constant=_finite
        )
        limits.check_nesting(document)
        msgspec.json.encode(document)  # Half a surrogate pair could never be written out again.
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}, column {error.colno}: not valid JSON: {_cause(error)}") from None
    except UnicodeError:
        raise InputError(_NOT_TEXT) from None
    except RecursionError:
        raise limits.exceeded("levels of nesting") from None
    return document


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if error.msg == "Extra data":
        return "more follows the first value. Is this a file of traces? The machine file comes first"
    if not after or error.msg.startswith("Unterminated"):
        return "the file looks cut off"
    if before.endswith(",") and after[0] in "]}":
        return f"no comma may come before {after[0]}"
    return f"{error.msg.removesuffix(' at')} at {after[:30].splitlines()[0]!r}"


def to_json(library: Library) -> str:
    """Equal libraries give equal text, with one edge or rule to a line. One that would not load is refused."""
    return document_text(to_document(library))


def document_text(document: dict[str, Any]) -> str:
    return limits.read_back(_laid_out(document, "") + "\n", from_json)


def machine_schema() -> str:
    """The JSON Schema of machine files."""
    return Path(__file__).with_name("machine.schema.json").read_text(encoding="utf-8")


def to_document(library: Library) -> dict[str, Any]:
    require_library(library)
    return {
        "format": FORMAT,
        "version": VERSION,
        "root": library.root,
        "propositions": list(library.propositions),
        **optional(
            ignore=list(library.reading.ignore) or None,
            columns={name: role for role, name in library.reading.columns} or None,
            relational=library.reading.relational or None,
            readings=list(library.reading.readings) or None,
            probabilities=library.reading.probabilities or None,
            definitions=definitions_document(library.definitions) or None,
            exclusive=list(map(list, library.exclusive)) or None,
        ),
        **counters_document(library.counters),
        "machines": {name: _machine_document(library.machines[name]) for name in library.starts},
        **optional(assumed=_assumed_document(library) or None),
    }


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {key!r} appears twice in one object")
    return found


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise InputError(f"{text:.30} is not a finite number")
    return number


def _whole(text: str) -> int:
    _finite(text)
    return int(text)


def _check_header(document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'this is not a machine file: it lacks "format": "{FORMAT}"')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f'"version" must be a whole number such as 1, not {json.dumps(version)}')
    if version > VERSION:
        raise InputError(f"format version {version} is newer than this rmlearn reads ({VERSION}): upgrade rmlearn")


def _body(name: str, body: Any) -> _Machine:
    try:
        return msgspec.convert(body, _Machine)
    except msgspec.ValidationError as error:
        hint = '. A guard is a list of conjunctions, such as [{"key": true}]' if ".when" in str(error) else ""
        raise InputError(f"machine {name!r}: {printable(str(error))}{hint}") from None


def _check_counts(bodies: Collection[_Machine]) -> None:
    limits.check(sum(len(body.states) for body in bodies), "states")
    limits.check(sum(len(body.edges) + len(body.fit.rules if body.fit else ()) for body in bodies), "edges and rules")
    limits.check(sum(len(edge.when) for body in bodies for edge in body.edges), "conjunctions")


def _edge(raw: _Edge) -> Edge:
    edge = Edge(raw.source, raw.target, Guard.of(*raw.when), plainest(raw.call), raw.reward)
    return (
        replace(edge, chance=raw.chance, count=raw.count and Count(*raw.count))
        if raw.count or raw.chance is not None
        else edge
    )


def _machine(raw: _Machine, assumed: Iterable[_Edge]) -> Machine:
    """An edge that was edited since it was listed as assumed is its author's own."""
    marked = set(map(_edge, assumed))
    edges = tuple(replace(edge, assumed=True) if edge in marked else edge for edge in map(_edge, raw.edges))
    if raw.rewards and raw.idle_reward:
        raise InputError('a machine with "rewards" takes no idle_reward: its "step" is paid on idle steps too')
    tariff = Tariff(*msgspec.structs.astuple(raw.rewards)) if raw.rewards else None
    roles = raw.initial, raw.accepting, raw.rejecting
    return Machine(
        raw.states, *roles, edges, raw.idle_reward, fit_from(raw.fit) if raw.fit else None, tariff, raw.invented
    )


def _machine_document(machine: Machine) -> dict[str, Any]:
    return {
        "states": list(machine.states),
        "initial": machine.initial,
        "accepting": machine.accepting,
        "rejecting": machine.rejecting,
        **optional(
            invented=machine.invented or None,
            rewards=machine.tariff and machine.tariff._asdict(),
            idle_reward=None if machine.tariff else machine.idle_reward or None,
        ),
        "edges": list(map(_edge_document, machine.edges)),
        **optional(fit=machine.fit and fit_document(machine.fit)),
    }


def _edge_document(edge: Edge) -> dict[str, Any]:
    move = {"from": edge.source, "to": edge.target, "when": [term.literals for term in edge.guard.terms]}
    return move | optional(
        call=call_document(edge.call), reward=edge.reward, chance=edge.chance, count=edge.count and list(edge.count)
    )


def _assumed_document(library: Library) -> dict[str, Any]:
    marked = {name: [edge for edge in library.machines[name].edges if edge.assumed] for name in library.starts}
    return {name: list(map(_edge_document, edges)) for name, edges in marked.items() if edges}


def _laid_out(value: Any, indent: str) -> str:
    def compact(item: Any) -> str:
        return json.dumps(item, ensure_ascii=False)

    inner = indent + "  "
    if isinstance(value, dict) and value:
        items, brackets = [f"{compact(key)}: {_laid_out(item, inner)}" for key, item in value.items()], "{}"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        items, brackets = [compact(item) for item in value], "[]"
    else:
        return compact(value)
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{brackets[1]}"

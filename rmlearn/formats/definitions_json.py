"""The definitions in a machine file. A new kind is one more entry in KINDS."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec

from rmlearn.formats import machine_limits as limits
from rmlearn.model.definitions import Definition
from rmlearn.model.definitions.parameters import ParameterValue
from rmlearn.model.definitions.relations import Conjunction
from rmlearn.model.definitions.thresholds import Threshold
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.notation import printable

KINDS: Mapping[str, type[Definition]] = {each.kind: each for each in (Conjunction, Threshold, ParameterValue)}


def definitions_from(documents: Mapping[str, Any]) -> dict[str, Definition]:
    limits.check(len(documents), "definitions")
    definitions = {}
    for name, document in documents.items():
        limits.check(len(name), "characters in a definition")
        try:
            definitions[name] = _definition(name, document)
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"definition {quoted(name)}: {printable(str(error))}") from None
    return definitions


def _definition(name: str, document: Any) -> Definition:
    if not isinstance(document, dict) or not isinstance(kind := document.get("kind"), str) or kind not in KINDS:
        raise InputError(f'it needs a "kind", which is one of {", ".join(KINDS)}')
    return KINDS[kind].from_document(name, {key: value for key, value in document.items() if key != "kind"})


def definitions_document(definitions: Mapping[str, Definition]) -> dict[str, Any]:
    return {name: {"kind": each.kind, **each.to_document()} for name, each in definitions.items()}

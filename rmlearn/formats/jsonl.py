"""Traces as JSON Lines."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Iterator

import msgspec

from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.traces import Label, Origin, Trace, as_label

_EXAMPLE = '{"outcome": "goal", "trace": [["key"], [], ["door"]]}'

_RawStep = tuple[str, ...] | str


class _Record(msgspec.Struct):
    trace: list[_RawStep]
    outcome: str
    task: str | int | None = None
    rewards: list[float] | None = None


class _Labels(dict[_RawStep, Label]):
    """Equal steps share one label, which keeps long traces small."""

    def __missing__(self, step: _RawStep) -> Label:
        label = self[step] = as_label(step)
        return label


_decode = msgspec.json.Decoder(_Record).decode


def read_jsonl(lines: Iterable[str], origin: Origin) -> Iterator[Trace]:
    labels, is_empty = _Labels(), True
    for number, line in enumerate(lines, 1):
        # Files that were joined have a byte-order mark at the start of each part.
        if (line := line.lstrip("\ufeff")).strip():
            is_empty = False
            yield _parse(line, Origin(origin.file, number, origin.task), labels)
    if is_empty:
        warnings.warn(f"{origin.file} holds no traces", InputWarning, 2)


def _parse(line: str, origin: Origin, labels: _Labels) -> Trace:
    try:
        record = _decode(line)
        task = None if record.task is None else str(record.task)
        return Trace(map(labels.__getitem__, record.trace), record.outcome, task, record.rewards, origin)
    except InputError as error:
        problem = str(error)
    except UnicodeError:
        problem = "this is not UTF-8 text. Save the file as UTF-8, or if it is gzipped give it a name that ends in .gz"
    except RecursionError:
        problem = "the JSON is nested too deeply"
    except msgspec.DecodeError as error:
        if "truncated" in str(error) and not line.endswith("\n"):
            problem = "the last line stops in mid-record, so the file looks cut off. Remove that line or complete it"
        elif re.fullmatch(r"\d+\s+\d+", line.strip()):
            problem = "this looks like an Abbadingo file: add --input-format abbadingo"
        elif line.strip() in ("{", "["):
            problem = f"this JSON runs over several lines, as a machine file does. A trace is one line: {_EXAMPLE}"
        else:
            problem = f"{error}.\nEach line must be one whole record, such as {_EXAMPLE}"
    raise InputError(f"{origin}: {problem}")

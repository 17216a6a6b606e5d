"""Which format a file's name stands for, and whether a file that nobody named holds traces."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rmlearn.formats.foreign import foreign_format
from rmlearn.formats.traces.csv_columns import NotSteps
from rmlearn.formats.traces.csv_steps import read_csv
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.formats.traces.opening import GZIP_ERRORS, open_text
from rmlearn.formats.traces.record_keys import SPELLINGS
from rmlearn.model.errors import InputError
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions
from rmlearn.model.traces import Origin

FAMILIES = {
    "jsonl": "json",
    "json": "json",
    "isa": "json",
    "lhrm": "json",
    "csv": "csv",
    "tsv": "csv",
    "abbadingo": "abbadingo",
}
"""The names of the formats. Those of one family have one reader, which tells them apart by itself."""

_SUFFIXES = {".jsonl": "json", ".ndjson": "json", ".json": "json", ".csv": "csv", ".tsv": "csv"}
_HEAD = 2**18
_STEPS = re.compile(rf'"({SPELLINGS["trace"].replace(" ", "|")})"\s*:\s*\[\s*[]["{{]', re.IGNORECASE)
_OUTCOME = re.compile(rf'"({SPELLINGS["outcome"].replace(" ", "|")})"\s*:\s*"\s*(goal|dead|incomplete)', re.IGNORECASE)
_SURE_SIGN = re.compile(r'"(trace|(goal|dead.?end|dend|inc|incomplete).?examples)"\s*:\s*\[\s*[]["]', re.IGNORECASE)


def family_of(format: str | None) -> str | None:
    if format is not None and format not in FAMILIES:
        raise InputError(f"the input format {format!r} is none of {', '.join(FAMILIES)}")
    return None if format is None else FAMILIES[format]


def _suffix_of(path: Path) -> str:
    """In lower case, and less `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def family_named_by(path: Path) -> str | None:
    return _SUFFIXES.get(_suffix_of(path))


def is_always_traces(path: Path) -> bool:
    """Unlike .json and .csv, which are also the names of machines, settings and learning curves."""
    return _suffix_of(path) in (".jsonl", ".ndjson")


def task_named_after(path: Path) -> str:
    suffixes = "|".join(map(re.escape, [*_SUFFIXES, ".txt", ".dat"]))
    return re.sub(rf"(?<=.)({suffixes})?(\.gz)?$", "", path.name, flags=re.IGNORECASE).encode(errors="replace").decode()


def head_of(path: Path) -> str:
    """The start of a file, or "" if there is none to be had. A pipe is left alone, as it can be read only once."""
    with suppress(OSError, *GZIP_ERRORS):
        if path.is_file():
            with open_text(path, errors="replace") as file:
                return file.read(_HEAD)
    return ""


def family_in(head: str, options: ReadingOptions = NO_OPTIONS) -> str | None:
    """The family of the traces that a text starts with, or None if it seems to be something else."""
    if head.lstrip().startswith(("{", "[")):
        is_traces = _SURE_SIGN.search(head) or (_STEPS.search(head) and _OUTCOME.search(head))
        return "json" if (is_traces or holds_chats(head)) and not holds_machines(head) else None
    return "abbadingo" if holds_words(head) else "csv" if holds_csv(head, options) else None


def other_than_traces(path: Path) -> str | None:
    """What a file that could not be read as traces is instead, if that says more than where it failed."""
    head = head_of(path)
    if head.lstrip().startswith("HOA:"):
        return "this is an automaton in HOA, not traces. It can stand wherever a machine file does"
    return foreign_format(head)


def holds_machines(head: str) -> bool:
    return bool(re.search(r'"format"\s*:\s*"rmlearn-machine"', head))


def holds_chats(head: str) -> bool:
    """Unlike a prompt that is kept beside the logs, they have a call."""
    return bool(re.search(r'"(tool_calls|function_call)"\s*:\s*[\[{]', head))


def holds_words(head: str) -> bool:
    return bool(re.match(r"\s*\d+(:[a-z]+/\S+|:\d+)?[ \t]+\d+(:[a-z]+/\S+|:\d+)?[ \t]*(\n|$)", head))


def holds_csv(head: str, options: ReadingOptions = NO_OPTIONS) -> bool:
    """A table of steps, not one with a row per episode that has only its length and return."""
    try:
        with warnings.catch_warnings(action="ignore"):
            next(
                read_csv(
                    head.splitlines(keepends=True)[:200],
                    Origin("", 0),
                    Vocabulary(replace(options, expected=frozenset())),
                ),
                None,
            )
    except InputError as error:
        return not isinstance(error, NotSteps)
    return bool(head.strip())

"""Opening and saving machine files."""

from __future__ import annotations

import re
from pathlib import Path

from rmlearn.formats.files import PathLike, unreadable, write_atomically
from rmlearn.formats.foreign import foreign_format
from rmlearn.formats.hoa.reader import from_hoa
from rmlearn.formats.hoa.syntax import is_hoa
from rmlearn.formats.icarte.reader import from_icarte
from rmlearn.formats.icarte.syntax import is_icarte
from rmlearn.formats.machine_json import decoded, from_json, to_json
from rmlearn.formats.machine_limits import LIMITS
from rmlearn.formats.traces.recognition import family_in, family_named_by, head_of
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library


def load(path: PathLike) -> Library:
    """Read and check a machine file: our JSON, an automaton in HOA, or Toro Icarte's text format."""
    try:
        with Path(path).open("rb") as file:
            text = decoded(file.read(LIMITS["bytes"] + 1))
        if is_hoa(text):
            return from_hoa(text, Path(path))
        return from_icarte(text, Path(path)) if is_icarte(text) else from_json(text)
    except IsADirectoryError:
        raise InputError(f"{path} is a folder, not a machine file. The machine file comes first") from None
    except OSError as error:
        raise unreadable(path, error) from None
    except InputError as error:
        raise InputError(f"{path}: {_other_content(Path(path)) or error}") from None


def _other_content(path: Path) -> str | None:
    """What a file that failed to load is instead, which says more than where it failed."""
    if is_hoa(head := head_of(path)):
        return None
    if foreign := foreign_format(head):
        return foreign
    family = family_in(head)
    if family and (family != "csv" or family_named_by(path) == "csv"):
        return (
            "this holds traces, not machines. The machine file comes first, and `rmlearn fit TRACES -o FILE` writes one"
        )
    if not is_icarte(head) and re.search(r"^[ \t]*\w+ --?>", head, re.MULTILINE):
        return "this is a listing or drawing of a machine, which cannot be read back. Give the .json that fit -o writes"
    return None


def save(library: Library, path: PathLike) -> None:
    """Write a machine file, atomically."""
    write_atomically(path, to_json(library))

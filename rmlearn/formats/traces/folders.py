"""The trace files that a folder stands for."""

from __future__ import annotations

import re
from pathlib import Path

from rmlearn.formats.traces.names import warn
from rmlearn.formats.traces.recognition import family_in, family_named_by, head_of, holds_machines, is_always_traces
from rmlearn.model.errors import InputError
from rmlearn.model.notation import abridged
from rmlearn.model.reading_options import ReadingOptions

_MAY_BE_TRACES = re.compile(r"\.(jsonl?|ndjson|csv|tsv|xlsx?|ods|parquet)(\.|$)", re.IGNORECASE)
_MOST_TO_LIST = 10


def files_in(folder: Path, family: str | None, options: ReadingOptions) -> list[Path]:
    """Not recursive: subfolders tend to be train/ and test/, which must not be pooled by accident."""
    if family == "abbadingo":
        raise InputError(f"{folder} is a folder, but {family} files have no suffix of their own: name each file")
    files, others, subfolders = [], [], []
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
        if path.is_dir():
            if any(_is_trace_file(file, options) for file in path.glob("[!.]*")):
                subfolders.append(path)
        elif _is_trace_file(path, options) and family in (None, family_named_by(path)):
            files.append(path)
        elif not holds_machines(head := head_of(path)) and (_MAY_BE_TRACES.search(path.name) or family_in(head)):
            others.append(path)
    notes = [
        f"{what} are read only if named: {abridged(paths, _MOST_TO_LIST)}"
        for what, paths in (("files that lack the name or the look of trace files", others), ("subfolders", subfolders))
        if paths
    ]
    if not files:
        suffixes = {None: ".jsonl, .json, .csv or .tsv", "json": ".jsonl or .json", "csv": ".csv or .tsv"}[family]
        raise InputError(", and ".join([f"{folder}: no {suffixes} file of traces is in this folder", *notes]))
    for note in notes:
        warn(f"{folder}: {note}")
    return files


def _is_trace_file(path: Path, options: ReadingOptions) -> bool:
    if is_always_traces(path):
        return not path.is_dir()
    return family_named_by(path) is not None and family_in(head_of(path), options) is not None

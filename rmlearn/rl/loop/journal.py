"""The files of a training run. They are written as it goes, and the machines on disk always fit the traces on disk."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from rmlearn.analysis.verify import verify
from rmlearn.formats.files import append, check_output
from rmlearn.formats.loading import save
from rmlearn.formats.reading import read_traces
from rmlearn.model.errors import InputError, InternalError
from rmlearn.model.library import Library
from rmlearn.rl.loop.training import Played, Training
from rmlearn.rl.recording import append_trace

_COLUMNS = ("episode", "steps", "task", "purpose", "length", "outcome", "counterexample", "average_return")


class Journal:
    """Beside `machines`, such as craft.json, go craft.traces.jsonl and craft.curves.csv."""

    def __init__(self, machines: Path, overwrite: bool = False) -> None:
        check_output(machines, [])
        self.machines = machines
        stem = machines.stem if machines.suffix.lower() == ".json" else machines.name
        self.traces, self.curves = machines.with_name(f"{stem}.traces.jsonl"), machines.with_name(f"{stem}.curves.csv")
        for path in self.files:
            if path.exists() and not path.is_file():
                raise InputError(f"{path} is not a regular file: choose another name with -o")
            if path.exists() and path.stat().st_size and not overwrite:
                raise InputError(f"{path} exists already: choose another name with -o, or add --overwrite")
        self._has_started = False
        self._saved: Library | None = None

    @property
    def files(self) -> list[Path]:
        return [self.machines, self.traces, self.curves]

    @property
    def written(self) -> list[Path]:
        return [path for path in self.files if self._has_started and path.exists()]

    def add(self, played: Played, training: Training) -> None:
        if not self._has_started:
            for path in self.files:
                path.unlink(missing_ok=True)
            self._add_row(_COLUMNS)
        # First, because this episode may have refuted a machine.
        self._save(training.library)
        append_trace(self.traces, trace := played.trace)
        self._has_started = True
        task = str(trace.task)
        name = f"'{task}" if task[0] in "=+-@\t\r" else task  # Else a spreadsheet would take it for a formula.
        result = len(trace.labels), trace.outcome, int(played.is_counterexample)
        average = f"{training.lessons[task].average_return:.3f}"
        self._add_row([training.episodes, training.steps, name, played.purpose, *result, average])

    def close(self, library: Library) -> None:
        """Check the last machines against the trace file as it reads back, and write them."""
        if not self._has_started:
            return
        if library.machines:
            for mismatch in verify(library, read_traces(self.traces), tasks=library.tasks).mismatches:
                self.machines.unlink(missing_ok=True)
                raise InternalError(f"a trained machine fails verification: {mismatch}")
        self._save(library)

    def _save(self, library: Library) -> None:
        if library is not self._saved:
            if library.machines:
                save(library, self.machines)
            else:
                self.machines.unlink(missing_ok=True)
            self._saved = library

    def _add_row(self, cells: Sequence[object]) -> None:
        csv.writer(line := io.StringIO(), lineterminator="\n").writerow(cells)
        append(self.curves, line.getvalue().encode())

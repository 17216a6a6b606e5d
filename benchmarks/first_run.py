"""What a first run after installing costs: whole processes with an empty Numba cache, and then with what it left.

    python benchmarks/first_run.py [CASES...]

On a busy computer go by the CPU seconds, which are summed over the workers.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from families import drawn, write
from measure import FIT, REAL, timed

ROOT = Path(__file__).parent.parent


def family(name: str, *options: object) -> Callable[[Path], list[object]]:
    return lambda folder: [write(folder, name, *drawn(name, episodes=400)[1:])[0], *options]


def with_poor_detectors(folder: Path) -> list[object]:
    noisy = timed([sys.executable, ROOT / "examples/poor_detectors.py", ROOT / "traces/key-door.jsonl"]).output
    (folder / "noisy.jsonl").write_text(noisy)
    return [folder / "noisy.jsonl", "--label-noise"]


CASES: dict[str, Callable[[Path], list[object]]] = {
    "crafting": lambda _: [ROOT / "traces/crafting"],
    "lock": family("lock-6"),
    "cue": family("cue-4"),
    "size": family("cue-4", "--minimize", "size"),
    "noise": family("cue-4", "--noise", 0.02),
    "readings": lambda _: [REAL / "train/kiln.jsonl.gz", "--readings", "*"],
    "relational": lambda _: [REAL / "train/taxi.jsonl.gz", "--relational"],
    "label-noise": with_poor_detectors,
}


def measured(arguments: list[object], cache: Path) -> tuple[float, float, int]:
    """Seconds, CPU seconds, and how many functions the cache has afterwards."""
    os.environ["NUMBA_CACHE_DIR"], before = str(cache), os.times()
    seconds, after = timed([*FIT, *arguments]).seconds, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, cpu, len(list(cache.rglob("*.nbc")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    names = parser.parse_args().cases
    if unknown := set(names) - CASES.keys():
        parser.error(f"there is no case {min(unknown)!r}. Choose from {', '.join(CASES)}")
    print("| Case | First run | Second | More | More CPU | Functions compiled | In the second run |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            arguments = CASES[name](Path(folder))
            first, first_cpu, compiled = measured(arguments, Path(folder, "cache"))
            second, second_cpu, cached = measured(arguments, Path(folder, "cache"))
        times = [f"{seconds:.1f} s" for seconds in (first, second, first - second, first_cpu - second_cpu)]
        print(f"| {name} | {' | '.join(times)} | {compiled} | {cached - compiled} |", flush=True)


if __name__ == "__main__":
    main()

"""Other learners on an Abbadingo file, for automata.py. As a script, it runs AALpy on one, and prints the automaton.

A move that a peer's automaton lacks rejects the word.
"""

from __future__ import annotations

import json
import resource
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from measure import Run, timed

Word = tuple[str, ...]
Judge = Callable[[Word], bool]


def accepts(moves: Any, accepting: Container[Any], state: Any, word: Word) -> bool:
    for letter in word:
        if (state := moves[state].get(letter)) is None:
            return False
    return state in accepting


def learners(flexfringe: Path | None, seconds: int) -> dict[str, Callable[[Path], tuple[Judge | None, Run]]]:
    """FlexFringe's settings are those of its own ini files."""
    settings = ("edsm", "overlap") if flexfringe else ()
    return {"AALpy": partial(_with_aalpy, seconds)} | {
        f"FlexFringe-{name}": partial(_with_flexfringe, flexfringe, name, seconds) for name in settings
    }


def _limited(command: Sequence[object], file: Path, seconds: int) -> Run:
    limit = partial(resource.setrlimit, resource.RLIMIT_CPU, (seconds, seconds))
    return timed([*command, file], (0, -signal.SIGKILL), preexec_fn=limit, cwd=file.parent)


def _with_aalpy(seconds: int, file: Path) -> tuple[Judge | None, Run]:
    run = _limited([sys.executable, Path(__file__).resolve()], file, seconds)
    return partial(accepts, *json.loads(run.output), 0) if run.output else None, run


def _with_flexfringe(checkout: Path, settings: str, seconds: int, file: Path) -> tuple[Judge | None, Run]:
    run = _limited([checkout / "flexfringe", "--ini", checkout / "ini" / f"{settings}.ini"], file, seconds)
    if "Finished running" not in run.output:
        return None, run
    model, moves = json.loads(Path(f"{file}.ff.final.json").read_text()), defaultdict(dict)
    for edge in model["edges"]:
        moves[int(edge["source"])][edge["name"]] = int(edge["target"])
    accepted = str(model["types"].index("1"))
    accepting = {node["id"] for node in model["nodes"] if node["data"].get("final_counts", {}).get(accepted)}
    return partial(accepts, moves, accepting, model["nodes"][0]["id"]), run


def main(path: str) -> None:
    from aalpy.learning_algs import run_EDSM

    rows = dict.fromkeys(tuple(line.split()) for line in Path(path).read_text().splitlines()[1:])
    sys.setrecursionlimit(100_000)
    model = run_EDSM([(row[2:], row[0] == "1") for row in rows], "dfa", print_info=False)
    number = {state: index for index, state in enumerate(dict.fromkeys([model.initial_state, *model.states]))}
    moves = [{letter: number[target] for letter, target in state.transitions.items()} for state in number]
    print(json.dumps([moves, [index for state, index in number.items() if state.is_accepting]]))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""`rmlearn fit --minimize states` on Abbadingo files whose minimal sizes are known.

    python benchmarks/fewest_states.py [FOLDER] [--largest STATES] [--draws N]

By default the files are samples of random DFAs over two symbols. A FOLDER has files of your own instead, and an
answers.csv with the columns `file` and `minimal_dfa_states`.
"""

from __future__ import annotations

import argparse
import csv
import json
import random
import tempfile
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path

from measure import FIT, timed

SYMBOLS = (0, 1)
WORDS_PER_STATE = 50
Word = tuple[int, ...]


class RandomDfa:
    def __init__(self, states: int, rng: random.Random) -> None:
        self.moves = [[rng.randrange(states) for _ in SYMBOLS] for _ in range(states)]
        self.accepting = [rng.random() < 0.5 for _ in range(states)]

    def accepts(self, word: Word) -> bool:
        state = 0
        for symbol in word:
            state = self.moves[state][symbol]
        return self.accepting[state]

    def witnesses(self) -> set[Word] | None:
        """Words that no smaller DFA can classify as this one does, or None if this one is not minimal."""
        access: dict[int, Word] = {0: ()}
        for state in (queue := [0]):
            for symbol, to in enumerate(self.moves[state]):
                if to not in access:
                    access[to] = (*access[state], symbol)
                    queue.append(to)
        if len(access) < len(self.moves):
            return None
        words = set()
        for one, other in combinations(access.values(), 2):
            # If two of n states differ, a suffix of fewer than n symbols shows it.
            suffixes = (suffix for length in range(len(access)) for suffix in product(SYMBOLS, repeat=length))
            suffix = next((s for s in suffixes if self.accepts(one + s) != self.accepts(other + s)), None)
            if suffix is None:
                return None
            words |= {one + suffix, other + suffix}
        return words


def sample(states: int, rng: random.Random) -> str:
    """Random words, and those that tell each two states apart, so that the smallest DFA has exactly these states."""
    while (words := (dfa := RandomDfa(states, rng)).witnesses()) is None:
        pass
    while len(words) < WORDS_PER_STATE * states:
        words.add(tuple(rng.choices(SYMBOLS, k=rng.randint(1, states + 6))))
    lines = [(len(words), len(SYMBOLS)), *((int(dfa.accepts(word)), len(word), *word) for word in sorted(words))]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def generated(folder: Path, largest: int, draws: int) -> Iterator[tuple[Path, int]]:
    for states, draw in product(range(4, largest + 1, 2), range(draws)):
        path = folder / f"random-{states}-{draw}.txt"
        path.write_text(sample(states, random.Random(path.stem)))
        yield path, states


def given(folder: Path, largest: int | None) -> Iterator[tuple[Path, int]]:
    for row in csv.DictReader((folder / "answers.csv").read_text().splitlines()):
        states = int(row["minimal_dfa_states"])
        if largest is None or states <= largest:
            yield folder / row["file"], states


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--largest", type=int, metavar="STATES", help="default: 14, or all of a folder")
    parser.add_argument("--draws", type=int, default=4, help="random DFAs of each size")
    options = parser.parse_args()
    print("| File | Known states | Found | Proved | Seconds |\n|---|--:|--:|---|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        if options.folder:
            instances = given(options.folder, options.largest)
        else:
            instances = generated(Path(scratch), options.largest or 14, options.draws)
        for path, states in instances:
            run = timed([*FIT, path, "--input-format", "abbadingo", "--minimize", "states", "--json"], (0, 3))
            (task,) = json.loads(run.output)["tasks"].values()
            # A machine has two final states that the DFA lacks.
            found = f"{task['value'] - 2} | {'yes' if task['proved'] else 'no'}" if task["solved"] else "- | no"
            print(f"| {path.name} | {states} | {found} | {run.seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()

"""`rmlearn fit` on words that are accepted or rejected as a whole, as in the automata-learning competitions.

    python benchmarks/automata.py [PROBLEM...] [--seeds N]
    python benchmarks/automata.py --stamina FOLDER [NUMBER...] [--learners NAME...] [--flexfringe CHECKOUT]

A PROBLEM is `protocol` or `complete`, then the states, letters and different training words, and perhaps the share of
them whose outcome is flipped: `complete-30-2-5000-0.1`. Those get `--noise` at twice that share, and others no option.
A FOLDER has StaMinA's training files, as data/staminadata of tudelft-cda-lab/FlexFringe does. A fifth of each one's
different words is held out. Accuracy is the mean of that on accepted and on rejected words.
"""

from __future__ import annotations

import argparse
import json
import random
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import automata_peers
from automata_peers import Judge, Word
from measure import FIT, Run, timed

import rmlearn

PROBLEMS = [
    *(f"protocol-50-{letters}-5000" for letters in (5, 10, 20, 50)),
    *("protocol-50-10-1200", "protocol-50-50-1200", "complete-30-2-5000", "complete-120-2-12000"),
    *(f"complete-{states}-2-5000-0.1" for states in (10, 20, 30, 50)),
]
TEST_WORDS = 1000
STAMINA_LETTERS, STAMINA_SAMPLES = (2, 5, 10, 20, 50), ("full", "half", "quarter", "eighth")
PROBLEMS_PER_CELL, SOLVED = 5, 0.99
Words = list[tuple[Word, bool]]
Language = tuple[Judge, Callable[[], Word]]
"""Which words it accepts, and how one is drawn."""


def protocol(rng: random.Random, states: int, letters: Sequence[str]) -> Language:
    """Like StaMinA's: a state allows few moves, accepted words are walks, and rejected ones are edits of them."""
    moves: list[dict[str, int]] = [{} for _ in range(states)]
    for state in range(1, states):
        parent = rng.choice([row for row in moves[max(0, state - 6) : state] if len(row) < len(letters)])
        parent[rng.choice([letter for letter in letters if letter not in parent])] = state
    for state, row in enumerate(moves):
        for _ in range(rng.randint(1, 3)):
            row.setdefault(rng.choice(letters), rng.randrange(min(states, state + 6)))
    accepting = {state for state in range(states) if rng.random() < 0.5} | {0}

    def draw() -> Word:
        state, word = 0, []
        while len(word) < 60 and (state not in accepting or rng.random() > 1 / (1 + 2 * len(moves[state]))):
            word.append(rng.choice(list(moves[state])))
            state = moves[state][word[-1]]
        for _ in range(rng.choice([0, 0, 0, 1, 2, 3])):
            at = rng.randrange(len(word) + 1)
            word[at : at + rng.randrange(2)] = [rng.choice(letters)] * rng.randrange(2)
        return tuple(word)

    return partial(automata_peers.accepts, moves, accepting, 0), draw


def complete(rng: random.Random, states: int, letters: Sequence[str]) -> Language:
    """Like Abbadingo's and GECCO 2004's: every move is random, and so is every word, of up to 16 letters."""
    moves = [{letter: rng.randrange(states) for letter in letters} for _ in range(states)]
    for state in range(1, states):
        moves[(state - 1) // len(letters)][letters[(state - 1) % len(letters)]] = state
    accepting = set(rng.sample(range(states), states // 2))
    return partial(automata_peers.accepts, moves, accepting, 0), lambda: tuple(
        rng.choices(letters, k=rng.randint(1, 16))
    )


def drawn(problem: str, seed: int) -> tuple[Words, Words, float]:
    """The training words, the test words, which are other ones and never flipped, and the share that is flipped."""
    rng, (kind, *numbers) = random.Random(f"{problem} {seed}"), problem.split("-")
    (states, letters, count), flipped = map(int, numbers[:3]), float([*numbers, 0][3])
    accepts, draw = {"protocol": protocol, "complete": complete}[kind](rng, states, list(map(str, range(letters))))
    different: dict[Word, None] = {}
    while len(different) < count + TEST_WORDS:
        different[draw()] = None
    words = rng.sample(list(different), len(different))
    train = [(word, accepts(word) != (rng.random() < flipped)) for word in words[:count]]
    return train, [(word, accepts(word)) for word in words[count:]], flipped


def stamina(folder: Path, number: int) -> tuple[Words, Words]:
    """The training words keep their copies."""
    file = max(folder.glob(f"{number}_training.txt*"), key=lambda path: path.stat().st_size)
    rows = [line.split() for line in file.read_text().splitlines()[1:] if line.strip()]
    words = [(tuple(letters), label == "1") for label, _, *letters in rows]
    held_out = set(random.Random(number).sample(different := sorted(set(words)), len(different) // 5))
    return [word for word in words if word not in held_out], sorted(held_out)


def with_rmlearn(file: Path, *options: str) -> tuple[Judge | None, Run]:
    run = timed([*FIT, file, "--input-format", "abbadingo", "--json", *options], (0, 3))
    if not (document := json.loads(run.output)).get("library"):
        return None, run
    library = rmlearn.from_json(json.dumps(document["library"]))
    runner = rmlearn.Runner(library)

    def accepts(word: Word) -> bool:
        runner.reset()
        return [runner.step({letter}) for letter in (*word, "end of word")][-1].outcome == "goal"

    return accepts, run


class Result(NamedTuple):
    accuracy: float
    """A half if there is no automaton."""
    cpu_seconds: float
    has_failed: bool


def measured(learner: Callable[[Path], tuple[Judge | None, Run]], train: Words, test: Words) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        letters = {letter for word, _ in train for letter in word}
        lines = [(len(train), len(letters)), *((int(label), len(word), *word) for word, label in train)]
        (file := Path(scratch) / "words.dat").write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
        accepts, run = learner(file)
    if accepts is None:
        return Result(0.5, run.cpu_seconds, True)
    shares = (fmean(accepts(word) == kind for word, label in test if label == kind) for kind in (True, False))
    return Result(fmean(shares), run.cpu_seconds, False)


def cell(results: Sequence[Result]) -> str:
    solved, failed = sum(result.accuracy >= SOLVED for result in results), sum(result.has_failed for result in results)
    accuracy, seconds = fmean(result.accuracy for result in results), median(result.cpu_seconds for result in results)
    return f"{accuracy:.1%} ({solved}), {seconds:.1f} s" + f", {failed} without" * bool(failed)


def show_problems(problems: Sequence[str], seeds: int) -> None:
    print("| Problem | Lowest accuracy | Most CPU seconds |\n|---|--:|--:|")
    for problem in problems:
        results = [
            measured(lambda file, f=flipped: with_rmlearn(file, *[f"--noise={2 * f}"] * bool(f)), train, test)
            for train, test, flipped in map(partial(drawn, problem), range(seeds))
        ]
        accuracy, seconds = min(each.accuracy for each in results), max(each.cpu_seconds for each in results)
        print(f"| {problem} | {accuracy:.1%} | {seconds:.1f} |", flush=True)


def show_stamina(options: argparse.Namespace) -> None:
    every = {"rmlearn": with_rmlearn, **automata_peers.learners(options.flexfringe, options.peer_seconds)}
    learners = {name: every[name] for name in options.learners or every}
    print(f"| Letters | Sample | {' | '.join(learners)} |\n|--:|---|{'--:|' * len(learners)}")
    for index, (letters, sample) in enumerate(product(STAMINA_LETTERS, STAMINA_SAMPLES)):
        numbers = range(PROBLEMS_PER_CELL * index + 1, PROBLEMS_PER_CELL * (index + 1) + 1)
        if splits := [
            stamina(options.stamina, n) for n in numbers if not options.problems or str(n) in options.problems
        ]:
            cells = (cell([measured(learner, *split) for split in splits]) for learner in learners.values())
            print(f"| {letters} | {sample} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--stamina", type=Path, metavar="FOLDER")
    parser.add_argument("--learners", nargs="+", metavar="NAME", help="of the table's columns. Default: all")
    parser.add_argument(
        "--flexfringe",
        type=lambda path: Path(path).resolve(),
        metavar="CHECKOUT",
        help="one in which it has been built",
    )
    parser.add_argument("--peer-seconds", type=int, default=10, help="of CPU, for each problem")
    options = parser.parse_intermixed_args()
    show_stamina(options) if options.stamina else show_problems(options.problems or PROBLEMS, options.seeds)


if __name__ == "__main__":
    main()

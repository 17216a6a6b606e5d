"""Whether the tools that we export to agree with rmlearn, and how fast the arrays step.

    python benchmarks/other_tools.py [spot] [pycrm] [numpy] [jax]

`spot` needs Spot's commands on the PATH (conda-forge has it), `pycrm` needs pyrewardmachines, and `jax` needs JAX.
The machines are the true ones of the corpus, and one with awkward names and rewards. pycrm also gets machines with
counters. A disagreement is an error.
"""

from __future__ import annotations

import functools
import io
import random
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from measure import CORPUS

import rmlearn
from rmlearn import Edge, Guard, Library, Machine, Outcome, Runner, Trace

AWKWARD = ['say "hi"', "back\\", "a b", "or", "Z", "Event", "key", "KEY", "a / (Z)", "clé", "two\nlines", "/*", "1"]
FORMULAS, WORDS, WORD_LENGTH = 150, 6, 5
ENVIRONMENTS, TIMED_STEPS = 4096, 500


def tasks() -> Iterator[tuple[Library, list[Trace]]]:
    for path in sorted(CORPUS.glob("*/truth/*.json")):
        yield rmlearn.load(path), rmlearn.read_traces(path.parents[1] / "test" / f"{path.stem}.jsonl.gz")
    states = (*AWKWARD, "accept")
    edges = tuple(Edge(name, states[n + 1], Guard.of({name: True}), reward=n / 4) for n, name in enumerate(AWKWARD))
    world = Library({"awkward": Machine(states, states[0], "accept", None, edges, -1)}, "awkward")
    yield world, rmlearn.sample(world)


def tasks_with_counters() -> Iterator[tuple[Library, list[Trace]]]:
    """Those of the tests: stocks, prices, timers, a callee that compares, and 22 flags."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
    from counter_samples import SMALL, first_times, recorded

    for world in (*SMALL.values(), first_times()):
        yield world, [*rmlearn.sample(world, 100), *recorded(world)]


def spot(*command: str, given: str = "") -> str:
    run = subprocess.run(command, input=given, capture_output=True, encoding="utf-8", timeout=60)
    assert not run.stderr, run.stderr
    return run.stdout


def loaded(text: str) -> Library:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "task.hoa")).write_text(text, encoding="utf-8")
        return rmlearn.load(path)


def word(labels: list[frozenset[str]], names: tuple[str, ...]) -> list[str]:
    return ["&".join(f'{"" if name in label else "!"}"{name}"' for name in names) for label in labels]


def exports_in_spot() -> None:
    count = 0
    for world, traces in tasks():
        text = rmlearn.export(world, "hoa")
        # Spot checks the properties that we claim. It then rebuilds the automaton, with other acceptance and no legend.
        assert spot("autfilt", "--trust-hoa=no", "--is-deterministic", "--is-complete", "--is-terminal", given=text)
        rebuilt = loaded(spot("autfilt", "--small", "--deterministic", "--parity=max odd", "-Ht", given=text))
        assert world.tested_by([world.root]) <= set(rebuilt.propositions) <= set(world.propositions)
        ours, theirs = Runner(world), Runner(rebuilt)
        assert all(run(ours, trace.labels) == run(theirs, trace.labels) for trace in traces)
        count += 1
    print(f"spot: {count} exports are accepted, and end every trace alike once Spot has rebuilt them")


def run(runner: Runner, labels: Iterable[frozenset[str]]) -> tuple[Outcome, int]:
    """The outcome, and the step on which the episode ends, or 0."""
    runner.reset()
    steps = next((n for n, label in enumerate(labels, 1) if runner.step(label).done), 0)
    return runner.outcome, steps


def formulas_from_spot(finite: bool) -> None:
    """Spot judges each prefix of random words from the formula alone, without the automaton that we read."""
    rng, names, seen = random.Random(0), ("a", "b"), Counter[str]()
    for formula in spot("randltl", f"-n{FORMULAS}", "--tree-size=5..12", "--simplify=0", *names).splitlines():
        text = spot("ltlf2dfa", "-f", formula) if finite else spot("ltl2tgba", "-D", "--generic", "-f", formula)
        try:
            with warnings.catch_warnings(record=True, action="always") as doubts:
                world = loaded(text.replace("\n", "\nrmlearn-words: finite\n", finite))
        except rmlearn.InputError as error:
            assert re.search("accepts no|has no goal", str(error)), (formula, error)
            if "accepts no" in str(error):
                assert not satisfiable(formula, finite), formula
            else:
                assert not spot("ltlfilt", "--guarantee", "-f", formula) + spot("ltlfilt", "--safety", "-f", formula)
            seen["refused"] += 1
            continue
        avoids = any("only remains to avoid" in str(doubt.message) for doubt in doubts)
        for _ in range(WORDS):
            labels = [frozenset(name for name in names if rng.random() < 0.5) for _ in range(WORD_LENGTH)]
            ending, steps = run(Runner(world), labels)
            for length in range(1, (steps or WORD_LENGTH) + 1):
                ours = ending if length == steps else Outcome.INCOMPLETE
                theirs = verdict(formula, word(labels[:length], names), finite)
                # Reach and avoid has a goal where LTL has no verdict yet.
                assert ours == theirs or (avoids and (ours, theirs) == ("goal", "incomplete")), (formula, labels)
        seen["agree"] += 1
    print(f"spot: of {FORMULAS} random {'LTLf' if finite else 'LTL'} formulas, {dict(seen)}")


@functools.cache
def satisfiable(formula: str, finite: bool) -> bool:
    if finite:
        return "{0}" in spot("ltlf2dfa", "-f", formula)
    return not spot("ltlfilt", "--equivalent-to=0", "-f", formula)


def verdict(formula: str, letters: list[str], finite: bool) -> Outcome:
    def starting(rest: str) -> str:
        return " & X[!](".join(letters) + rest + ")" * (len(letters) - 1)

    if not satisfiable(f"({formula}) & {starting('')}", finite):
        return Outcome.DEAD_END
    can_fail = satisfiable(f"!({formula}) & {starting(' & X 0' if finite else '')}", finite)
    return Outcome.INCOMPLETE if can_fail else Outcome.GOAL


def check_spot() -> None:
    exports_in_spot()
    formulas_from_spot(finite=False)
    formulas_from_spot(finite=True)


def check_pycrm() -> None:
    """Each trace is replayed through the package's own product of an environment and a machine."""
    from pycrm.crossproduct import CrossProduct

    class Replay:
        def reset(self) -> tuple[Any, ...]:
            return np.zeros(1), {}

        def step(self, label: Any) -> tuple[Any, ...]:
            return np.zeros(1), 0, False, False, {}

    steps = 0
    for world, traces in (*tasks(), *tasks_with_counters()):
        exec(rmlearn.export(world, "pycrm"), module := {})
        events, runner = {event.value: event for event in module["Event"]}, Runner(world)

        def labelling(before: Any, label: Any, after: Any, events: Any = events) -> set[Any]:
            return {events[name] for name in label if name in events}

        product = CrossProduct(Replay(), module["Machine"](), labelling, max_steps=sys.maxsize)
        for trace in traces:
            product.reset(), runner.reset()
            for label in trace.labels:
                result = runner.step(label)
                assert product.step(label)[1:3] == (result.reward, result.done), trace.origin
                assert not world.counters or product.c == tuple(runner.counters.values())
            steps += len(trace.labels)
        if world.counters:
            assert len(product.generate_counterfactual_experience(np.zeros(1), label, np.zeros(1))[0])
    print(f"pycrm: {steps:,} steps pay, count and end alike")


def check_arrays(use_jax: bool) -> None:
    """The function is the one in the docs."""
    page = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
    exec(re.findall(r"^def step\(.*?\n\n", page, re.MULTILINE | re.DOTALL)[0], documented := {"np": np})
    rng, rates = np.random.default_rng(0), []
    for world, _ in tasks():
        machine, runner = dict(np.load(io.BytesIO(rmlearn.export(world, "npz")))), Runner(world)
        step: Callable[..., Any] = functools.partial(documented["step"], machine)
        states = rng.integers(runner.n_states, size=ENVIRONMENTS)
        labels = rng.random((ENVIRONMENTS, len(machine["propositions"]))) < 0.15
        expected = [
            runner.transition(s, set(machine["propositions"][row])) for s, row in zip(states, labels, strict=True)
        ]
        if use_jax:
            import jax

            arrays = {name: jax.numpy.asarray(array) for name, array in machine.items() if array.dtype.kind != "U"}
            step = jax.jit(functools.partial(documented["step"], {**arrays, "depth": int(machine["depth"])}))
            states, labels = jax.numpy.asarray(states), jax.numpy.asarray(labels)
        after, rewards, endings = (array.tolist() for array in step(states, labels))
        outcomes = [("incomplete", "goal", "dead-end")[ending] for ending in endings]
        assert list(zip(after, rewards, outcomes, strict=True)) == expected
        start = time.process_time()
        for _ in range(TIMED_STEPS):
            np.asarray(step(states, labels)[0])
        rates.append(ENVIRONMENTS * TIMED_STEPS / (time.process_time() - start) / 1e6)
    low, middle, high = np.percentile(rates, [0, 50, 100])
    name = "jax" if use_jax else "numpy"
    print(f"{name}: {len(rates)} tasks agree; {low:.0f} to {high:.0f} million steps a CPU second, median {middle:.0f}")


CHECKS = {
    "spot": check_spot,
    "pycrm": check_pycrm,
    "numpy": functools.partial(check_arrays, use_jax=False),
    "jax": functools.partial(check_arrays, use_jax=True),
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(CHECKS):
        sys.exit(__doc__)
    for name in sys.argv[1:] or CHECKS:
        CHECKS[name]()

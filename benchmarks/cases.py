"""The cases of regression.py and ablation.py, in groups that together reach every engine of the learner.

A case draws its episodes from a seed. Recorded episodes keep their own split for seed 0, and are split afresh for any
other. Test episodes are always clean, and end where their outcome is decided.
"""

from __future__ import annotations

import argparse
import gzip
import json
import random
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cue_tasks
import families
import gauges
import lit_tasks
import object_tasks
import recorders
from fewest_states import SYMBOLS, RandomDfa
from measure import CORPUS, REAL, corpus_files
from sensors import Sensors
from shapes import FAMILIES

import rmlearn

Records = list[dict[str, Any]]
Split = tuple[Records, Records]
Draw = Callable[[int], Split]
"""From a seed to the training episodes and the test episodes."""

WORLDS = ("craft", "craft-lava", "craft-random", "office", "water", "water-black")
AGENTS = recorders.AGENTS | recorders.MORE_AGENTS
_READING_OPTIONS = ("relational", "readings", "probabilities")


class Quality(NamedTuple):
    solved: frozenset[str]
    proved: frozenset[str]
    size: int
    accuracy: float
    """A task with no machine gets all of its test episodes wrong."""


class Case(NamedTuple):
    name: str
    draw: Draw
    options: Mapping[str, Any] = {}
    """Keywords of `rmlearn.fit`."""

    @property
    def flags(self) -> list[str]:
        """The same options, for the command."""
        return [f"--{k.replace('_', '-')}" + ("" if v is True else f"={v}") for k, v in self.options.items()]

    def files(self, seed: int, folder: Path) -> tuple[Path, Path]:
        """The training file and the test file, which are written unless the folder has them already."""
        folder = folder.resolve() / self.name.replace("/", "-") / str(seed)
        train, test = folder / "train.jsonl", folder / "test.jsonl"
        if not test.exists():
            folder.mkdir(parents=True, exist_ok=True)
            for path, records in zip((train, test), self.draw(seed), strict=True):
                path.write_text("".join(json.dumps({"task": "task"} | record) + "\n" for record in records))
        return train, test

    def read(self, file: Path) -> list[rmlearn.Trace]:
        return rmlearn.read_traces(file, **{k: v for k, v in self.options.items() if k in _READING_OPTIONS})

    def quality(self, library: rmlearn.Library | None, test: Path) -> Quality:
        traces = self.read(test)
        if library is None or not (judged := [trace for trace in traces if trace.task in library.machines]):
            return Quality(frozenset(), frozenset(), 0, 0)
        wrong = rmlearn.verify(library, judged, noise=0, fixed_horizon=False, label_noise=False).mismatches
        solved = frozenset(trace.task for trace in judged)
        proved = frozenset(task for task in solved if library.machines[task].fit.proved)
        size = sum(rule.size for machine in library.machines.values() if machine.fit for rule in machine.fit.rules)
        return Quality(solved, proved, size, (len(judged) - len(wrong)) / len(traces))


def _read(path: Path) -> Records:
    task = path.name.partition(".")[0]
    return [{"task": task} | json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def _split_afresh(files: Iterable[tuple[Path, Path]], seed: int) -> Split:
    train, test = [], []
    for train_file, test_file in files:
        recorded = _read(train_file)
        both = recorded + _read(test_file)
        if seed:
            random.Random(seed).shuffle(both)
        train += both[: len(recorded)]
        test += both[len(recorded) :]
    return train, test


def episodes(name: str, seed: int) -> Split:
    """Of a world, of WORLD/TASK, of real/NAME, of a family, or of FAMILY@AGENT."""
    family, _, agent = name.partition("@")
    world, _, task = name.partition("/")
    if agent:
        return recorders.recorded(family, AGENTS[agent], seed, table=FAMILIES)[1:]
    if family in FAMILIES:
        return families.drawn(family, seed, families=FAMILIES)[1:]
    if world == "real":
        return _split_afresh([(REAL / "train" / f"{task}.jsonl.gz", REAL / "test" / f"{task}.jsonl.gz")], seed)
    tasks = [task] if task else sorted(path.name.partition(".")[0] for path in (CORPUS / world / "train").iterdir())
    return _split_afresh([corpus_files(f"{world}/{each}") for each in tasks], seed)


def plain(name: str, **options: Any) -> Case:
    return Case(name, partial(episodes, name), options)


def _cued(name: str) -> Case:
    return Case(name, partial(cue_tasks.drawn, name))


def _changed(name: str, change: Callable[[Records, random.Random], Records], **options: Any) -> Case:
    """With only the training episodes changed."""

    def draw(seed: int) -> Split:
        train, test = episodes(name, seed)
        return change(train, random.Random(seed)), test

    return Case(f"{name}+{change.__name__.strip('_')}", draw, options)


def _successes(records: Records, _: random.Random) -> Records:
    return [record for record in records if record["outcome"] == "goal"][:60]


def _noise(records: Records, rng: random.Random) -> Records:
    """One outcome in twenty is wrong."""

    def spoilt(record: dict[str, Any]) -> dict[str, Any]:
        return record | {"outcome": rng.choice([each.value for each in rmlearn.Outcome if each != record["outcome"]])}

    return [spoilt(record) if rng.random() < 0.05 else record for record in records]


def _horizon(records: Records, rng: random.Random) -> Records:
    """Episodes run on after their outcome is decided."""
    labels = [label for record in records for label in record["trace"]]
    return [
        record | {"trace": record["trace"] + rng.choices(labels, k=rng.randrange(15))}
        if record["outcome"] != "incomplete"
        else record
        for record in records
    ]


def _clutter(records: Records, rng: random.Random) -> Records:
    """Sixty more propositions hold at random."""
    return [
        record | {"trace": [[*label, *(f"x{n}" for n in rng.sample(range(60), 3))] for label in record["trace"]]}
        for record in records
    ]


def _paid(name: str) -> Case:
    """A family that pays each step towards the goal by how far there is to go, and charges for any other step."""

    def draw(seed: int) -> Split:
        task, *parts = families.drawn(name, seed, 400, FAMILIES)
        for record in (record for part in parts for record in part):
            state, record["rewards"] = task.start, []
            for label in map(frozenset, record["trace"]):
                record["rewards"].append(task.distance[state] if label in task.progress[state] else -0.1)
                state = task.moves[state][label]
        return parts

    return Case(f"{name}+rewards", draw)


def _words(states: int, count: int, **options: Any) -> Case:
    """Random words that a random DFA accepts or rejects, each with a mark for its end."""

    def draw(seed: int) -> Split:
        rng = random.Random(f"{states} {seed}")
        dfa = RandomDfa(states, rng)
        words = (rng.choices(SYMBOLS, k=rng.randint(1, 14)) for _ in range(2 * count))
        records = [
            {"outcome": "goal" if dfa.accepts(word) else "dead-end", "trace": [*([f"s{s}"] for s in word), ["end"]]}
            for word in words
        ]
        return records[:count], records[count:]

    return Case(f"dfa-{states}", draw, options)


def _readings(name: str) -> Case:
    task = gauges.TASKS[name]
    return Case(f"gauges/{name}", lambda seed: [task.episodes(400, 2 * seed + n) for n in (0, 1)], {"readings": "*"})


def _relations(name: str) -> Case:
    def draw(seed: int) -> Split:
        task = object_tasks.drawn_at_random(200 + seed) if name == "random" else object_tasks.SHAPES[name]
        return list(task.episodes(name, 400, 2 * seed)), list(task.episodes(name, 300, 2 * seed + 1, is_test=True))

    return Case(f"objects/{name}", draw, {"relational": True})


def _sensed(name: str, option: str) -> Case:
    """As logged by detectors that miss one event in ten, and have a false alarm on one step in fifty."""

    def draw(seed: int) -> Split:
        if name in lit_tasks.TASKS:
            train, test = (lit_tasks.episodes(name, 1000, random.Random(2 * seed + n)) for n in (0, 1))
        else:
            train, test = episodes(name, seed)
        return Sensors(0.1, 0.02).logged(train, option == "probabilities", seed), test

    return Case(f"{name}+{option}", draw, {option: True})


def _each(names: str, make: Callable[..., Case] = plain, *arguments: Any, **options: Any) -> list[Case]:
    return [make(name, *arguments, **options) for name in names.split()]


GROUPS = {
    "corpus": [plain(world) for world in WORLDS],
    "flat": _each("craft/quill craft/book water/rg-and-bc craft/milk-bucket-and-sugar craft-lava/cake", flat=True),
    "size": _each("craft/book craft/cake cue-4", minimize="size"),
    "families": _each("lock-6 switches-3 cue-4 tangle-10 stock-6", flat=True),
    "agents": _each(
        "cue-4@aimless deliveries-4@scripted lock-6@habitual any-order-4@walking tech-tree-7@learning "
        "sequence-15@biased stock-6@distracted switches-3@mixed ring-10@aimless"
    ),
    "recipes": _each("any-order-6 tech-tree-11 interleaved-3x3 deliveries-4 nested-3"),
    "cues": _each("rooms-3x2@aimless last-gate-6 match-3x3@walking first-16+500 any-order-4+400", _cued),
    "successes": _each("craft/quill craft/book", _changed, _successes),
    "clutter": _each("craft/quill", _changed, _clutter),
    "noise": _each("craft-lava/quill water/rgb any-order-4", _changed, _noise, noise=0.1),
    "horizon": _each("office craft/book cue-4", _changed, _horizon, fixed_horizon=True),
    "states": [
        *_each("office/coffee-mail water/rgb craft/quill", minimize="states"),
        _words(10, 500, minimize="states"),
    ],
    "words": [_words(20, 1500)],
    "rewards": [plain("real/memory"), *_each("cue-4 any-order-4", _paid)],
    "readings": [plain("real/kiln", readings="*"), *_each("hysteresis with-events", _readings)],
    "relations": _each("my-van all-at-the-dock random", _relations),
    "probabilities": _each("craft/quill while-lit", _sensed, "probabilities"),
    "label-noise": _each("craft-lava/quill office/coffee-mail", _sensed, "label_noise"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cases", nargs="*", help=f"default: every group, which are {', '.join(GROUPS)}")
    parser.add_argument("--seeds", type=int, default=1, metavar="N")
    parser.add_argument("--first-seed", type=int, default=0, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep what was drawn here, and use it again")


def chosen(names: Iterable[str]) -> list[tuple[str, Case]]:
    """Groups with their cases, from names of the form GROUP or GROUP:CASE, or else any that `episodes` knows."""
    found = []
    for name in names or GROUPS:
        group, _, member = name.partition(":")
        family, _, agent = name.partition("@")
        if cases := [case for case in GROUPS.get(group, ()) if member in ("", case.name)]:
            found += [(group, case) for case in cases]
        elif name in WORLDS or (family in FAMILIES and agent in ("", *AGENTS)) or ("/" in name and not member):
            found.append(("other", plain(name)))
        else:
            raise SystemExit(f"There is no group or case {name!r}. The groups are {', '.join(GROUPS)}.")
    return found

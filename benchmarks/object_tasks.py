"""Generated tasks about objects. Test episodes have other objects than training ones, and more of them."""

from __future__ import annotations

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

import networkx

from rmlearn.model.definitions import RawStep
from rmlearn.model.definitions.relations import Conjunction

Fact = tuple[str, tuple[str, ...]]
Rule = tuple[str, Sequence[str], str]
"""A source or "*", literals, and a target. A negative literal starts with "not "."""

_TRIES_OF_A_PURPOSEFUL_STEP = 25


@dataclass(frozen=True)
class Task:
    """A relation is given with the kinds of its objects, as in `load(parcel,van)`."""

    rules: Sequence[Rule]
    kinds: Mapping[str, int | Sequence[str]]
    """How many objects an episode has, or their names if those never change."""
    events: Sequence[str]
    """Each holds for one step."""
    static: Mapping[str, float] = field(default_factory=dict)
    """Each with the chance that it holds of some objects, for a whole episode."""
    attributes: Sequence[str] = ()
    """Each gives every object of its first kind one of the second, for a whole episode."""
    fluents: Sequence[str] = ()
    """Attributes that the agent changes. One of a single object comes and goes."""
    params: Mapping[str, str] = field(default_factory=dict)
    skill: float = 0.15
    """The share of steps on which the agent looks for progress."""
    confusion: float = 0
    """The share of those on which it takes itself to be in a random state."""
    clutter: Sequence[str] = ()
    clutter_per_step: int = 0
    longest: int = 60

    def episodes(self, name: str, count: int, seed: int, is_test: bool = False) -> Iterator[dict[str, Any]]:
        rng = random.Random(f"{name} {seed}")
        for _ in range(count):
            yield {"task": name, **self._episode(rng, is_test)}

    def _episode(self, rng: random.Random, is_test: bool) -> dict[str, Any]:
        objects = {
            kind: [f"{kind}{'-new' * is_test}{n}" for n in range(each + is_test)] if isinstance(each, int) else each
            for kind, each in self.kinds.items()
        }
        params = {name: rng.choice(objects[kind]) for name, kind in self.params.items()}
        lasting = {
            (relation, each)
            for (relation, kinds), chance in ((_parsed(text), chance) for text, chance in self.static.items())
            for each in product(*map(objects.get, kinds))
            if rng.random() < chance
        }
        for relation, kinds in map(_parsed, (*self.attributes, *self.fluents)):
            if len(kinds) == 2:
                lasting |= {(relation, (each, rng.choice(objects[kinds[1]]))) for each in objects[kinds[0]]}

        def drawn(text: str) -> Fact:
            relation, kinds = _parsed(text)
            return relation, tuple(rng.choice(objects[kind]) for kind in kinds)

        def act() -> tuple[set[Fact], set[Fact]]:
            """What lasts, and all that holds on the step."""
            fact = drawn(text := rng.choice([*self.events, *self.fluents]))
            if text in self.events:
                return lasting, lasting | {fact}
            after = {old for old in lasting if old == fact or (old[0], old[1][:1]) != (fact[0], fact[1][:1])} ^ {fact}
            after |= {fact} if len(fact[1]) > 1 else set()
            return after, after

        state, steps, states = "0", [], sorted({source for source, _, _ in self.rules} - {"*"})
        for _ in range(rng.randint(self.longest // 4, self.longest)):
            clutter = {drawn(rng.choice(self.clutter)) for _ in range(self.clutter_per_step)}
            believed = rng.choice(states) if rng.random() < self.confusion else state
            for _ in range(_TRIES_OF_A_PURPOSEFUL_STEP if rng.random() < self.skill else 1):
                after, facts = act()
                target = next_state(self.rules, believed, facts, params)
                if target == "goal" or (target.isdigit() and int(target) > int(believed)):
                    break
            lasting, state = after, next_state(self.rules, state, facts | clutter, params)
            steps.append(spelt(facts | clutter))
            if not state.isdigit():
                break
        return {"params": params, "outcome": "incomplete" if state.isdigit() else state, "trace": steps}


def next_state(rules: Sequence[Rule], state: str, facts: set[Fact], params: Mapping[str, str]) -> str:
    index = defaultdict(set)
    for relation, objects in facts:
        index[relation].add(objects)
    step = RawStep(frozenset(), index, {}, params)

    def holds(literal: str) -> bool:
        text = literal.removeprefix("not ")
        return (_definition(text).holds(step) if "(" in text else bool(index[text])) == (text == literal)

    return next((to for source, literals, to in rules if source in ("*", state) and all(map(holds, literals))), state)


def spelt(facts: set[Fact]) -> list[str]:
    return sorted(f"{relation}({','.join(objects)})" if objects else relation for relation, objects in facts)


_definition = cache(Conjunction.parse)


@cache
def _parsed(text: str) -> tuple[str, list[str]]:
    relation, *kinds = re.findall(r"[\w-]+", text)
    return relation, kinds


def in_order(*guards: str | Sequence[str]) -> list[Rule]:
    targets = [*map(str, range(1, len(guards))), "goal"]
    return [(str(n), [g] if isinstance(g, str) else g, targets[n]) for n, g in enumerate(guards)]


def haystack(clutter_per_step: int) -> Task:
    """Five states among 20 relations and 50 objects. Eight of the relations matter."""
    return Task(
        in_order(
            "some X: take(X) & ripe(X)",
            "some X Y: put(X,Y) & cold(X) & cold(Y)",
            "some X: open(X) & !red(X)",
            "some X: go(X) & owns($owner,X)",
        ),
        {"o": 47, "person": 3},
        ["take(o)", "put(o,o)", "open(o)", "go(o)", "push(o)", "join(o,o)"],
        {"ripe(o)": 0.25, "cold(o)": 0.4, "red(o)": 0.7, "big(o)": 0.3, "old(o)": 0.1, "owns(person,o)": 0.25},
        params={"owner": "person"},
        skill=0.5,
        confusion=0.6,
        clutter=[
            *(f"{name}(o)" for name in ("hum", "glow", "shake", "drip")),
            *(f"{name}(o,o)" for name in ("see", "hit", "call", "pass")),
        ],
        clutter_per_step=clutter_per_step,
    )


_DEPOT: dict[str, Any] = {
    "kinds": {"parcel": 5, "van": 3},
    "events": ["load(parcel,van)", "scan(parcel)", "drive(van)", "drop(parcel)", "horn", "wait"],
    "static": {"cold(parcel)": 0.5, "cold(van)": 0.5, "fragile(parcel)": 0.15, "heavy(parcel)": 0.5, "old(van)": 0.4},
}
_ROOMS: dict[str, Any] = {
    "kinds": {
        "item": 6,
        "colour": ["red", "green", "blue"],
        "shape": ["ball", "box", "key"],
        "room": ["hall", "shed", "lab"],
    },
    "events": ["pick(item)", "look(item)", "enter(room)", "bell"],
    "attributes": ["colour(item,colour)", "shape(item,shape)"],
}
_COLD_LOAD = "some X Y: load(X,Y) & cold(X) & cold(Y)"

SHAPES = {
    "cold-chain": Task(in_order(_COLD_LOAD, "horn"), **_DEPOT),
    "fragile": Task(
        [
            ("*", ["some X: drop(X) & fragile(X)"], "dead-end"),
            *in_order("some X: scan(X) & !heavy(X)", _COLD_LOAD, "horn"),
        ],
        **_DEPOT,
    ),
    "my-van": Task(in_order("some X: load(X,$van) & heavy(X)", "drive($van)", "horn"), params={"van": "van"}, **_DEPOT),
    "red-ball": Task(in_order("some X: pick(X) & colour(X,red) & shape(X,ball)", "enter(shed)", "bell"), **_ROOMS),
    "matching": Task(
        in_order("enter(lab)", "some X Y: pick(X) & colour(X,Y) & wanted(Y)", "bell"),
        static={"wanted(colour)": 0.4},
        **_ROOMS,
    ),
    "all-packed": Task(
        in_order("not some X: heavy(X) & !packed(X)", "some X: drive(X) & !old(X)", "horn"),
        fluents=["packed(parcel)"],
        longest=100,
        **_DEPOT,
    ),
    "any-order": Task(
        [
            ("0", ["some X: scan(X) & cold(X)"], "1"),
            ("0", ["some X: drive(X) & old(X)"], "2"),
            ("1", ["some X: drive(X) & old(X)"], "3"),
            ("2", ["some X: scan(X) & cold(X)"], "3"),
            ("3", ["horn"], "goal"),
        ],
        **_DEPOT,
    ),
    "start-over": Task(
        [*in_order(_COLD_LOAD, "some X: scan(X) & heavy(X)", "horn"), ("2", ["some X: drop(X) & !cold(X)"], "0")],
        **_DEPOT,
    ),
}

_LAB: dict[str, Any] = {
    "kinds": {"sample": 5, "bench": 4, "tool": 3, "person": 3},
    "events": [
        "move(sample,bench)",
        "use(tool,sample)",
        "wash(tool)",
        "sign(person)",
        "hand(person,person,sample)",
        "alarm",
        "log",
    ],
    "static": {
        "toxic(sample)": 0.3,
        "urgent(sample)": 0.5,
        "vented(bench)": 0.6,
        "sharp(tool)": 0.5,
        "senior(person)": 0.4,
        "suits(tool,sample)": 0.5,
        "asked(person,sample)": 0.3,
    },
    "skill": 0.4,
    "confusion": 0.4,
}
_YARD: dict[str, Any] = {
    "kinds": {"crate": 3, "place": ["dock", "shed", "gate"], "key": 3, "door": 3},
    "events": ["try(key,door)", "knock(door)", "weigh(crate)", "whistle"],
    "static": {"fits(key,door)": 0.4, "sealed(crate)": 0.6, "steel(door)": 0.5},
    "fluents": ["at(crate,place)", "holding(key)"],
    "longest": 120,
    "skill": 0.2,
    "confusion": 0.3,
}
_URGENT_USE, _SIGNED = "some X Y: use(X,Y) & urgent(Y) & !sharp(X)", "some X: sign(X) & senior(X)"
_WASHED = "some X: wash(X) & sharp(X)"

SHAPES |= {
    "two-negations": Task(in_order("some X Y: move(X,Y) & !toxic(X) & !vented(Y)", "alarm", "log"), **_LAB),
    "three-places": Task(
        in_order("log", "some X Y: hand($boss,X,Y) & asked(X,Y)", "alarm"), params={"boss": "person"}, **_LAB
    ),
    "five-stages": Task(
        in_order("log", _URGENT_USE, _SIGNED, "some X: move(X,$bench) & !toxic(X)", "alarm"),
        params={"bench": "bench"},
        **_LAB,
    ),
    "fatal-in-the-middle": Task(
        [("1", ["some X Y: move(X,Y) & toxic(X) & !vented(Y)"], "dead-end"), *in_order(_SIGNED, _URGENT_USE, "log")],
        **_LAB,
    ),
    "either-way": Task(
        [
            ("0", [_WASHED], "1"),
            ("0", [_SIGNED], "2"),
            ("1", [_URGENT_USE], "3"),
            ("2", ["some X Y: use(X,Y) & !suits(X,Y)"], "3"),
            ("3", ["log"], "goal"),
        ],
        **_LAB,
    ),
    "three-times": Task(in_order(_URGENT_USE, _URGENT_USE, _URGENT_USE, "alarm"), **_LAB),
    "three-in-any-order": Task(
        [
            *(
                (str(done), [guard], str(done | bit))
                for done in range(7)
                for bit, guard in ((1, _WASHED), (2, _SIGNED), (4, _URGENT_USE))
                if not done & bit
            ),
            ("7", ["log"], "goal"),
        ],
        **_LAB,
    ),
    "all-at-the-dock": Task(
        in_order("knock($door)", "not some X: sealed(X) & !at(X,dock)", "whistle"), params={"door": "door"}, **_YARD
    ),
    "wrong-key": Task(
        [
            (
                "*",
                ["some X Y: knock(X) & holding(Y) & !fits(Y,X)", "some X: knock(X) & steel(X)", "at($crate,gate)"],
                "dead-end",
            ),
            *in_order("some X Y: try(X,Y) & fits(X,Y) & holding(X)", "whistle"),
        ],
        params={"crate": "crate"},
        **_YARD,
    ),
    "never-together": Task(
        in_order(
            "some X Y: weigh(X) & at(X,Y) & at($crate,Y)", "not some X Y: at(X,Y) & sealed(X) & at($crate,Y)", "whistle"
        ),
        params={"crate": "crate"},
        **_YARD,
    ),
    "two-parameters": Task(
        in_order(
            "try($key,$door)",
            "some X: weigh(X) & at(X,shed) & !sealed(X)",
            "some X: knock(X) & fits($key,X)",
            "whistle",
        ),
        params={"key": "key", "door": "door"},
        **_YARD,
    ),
}


@dataclass(frozen=True)
class Rooms:
    """Our own regeneration of the four rooms of FORM (Ardon et al., AAMAS 2025), from its description.

    FORM's "for all" remembers what was seen. Here that memory is given as facts: `visited` lasts the whole episode.
    """

    rules: Sequence[Rule]
    lava: int = 0

    def episodes(self, name: str, count: int, seed: int, is_test: bool = False) -> Iterator[dict[str, Any]]:
        """With two checkpoints of each colour, or six for a test. The first two keep their names."""
        rng = random.Random(f"{name} {seed}")
        colours = {
            f"o{12 * (n // 2) + 2 * c + n % 2}": _COLOURS[c] for c in range(6) for n in range(6 if is_test else 2)
        }
        for _ in range(count):
            yield {"task": name, **self._episode(rng, colours, 600 if is_test else 200)}

    def _episode(self, rng: random.Random, colours: Mapping[str, str], longest: int) -> dict[str, Any]:
        here, *cells = rng.sample(sorted(_FLOOR - {_GOAL}), 1 + len(colours) + self.lava)
        things = dict(zip(cells, [*colours, *["lava"] * self.lava], strict=True)) | {_GOAL: "goal"}
        lasting: set[Fact] = {(colour, (each,)) for each, colour in colours.items()} | {("banned", ("o11",))}
        wanted = [cell for cell, each in things.items() if each in ("o7", "goal") or colours.get(each) in _WANTED]
        state, steps, aim = "0", [], here
        for _ in range(rng.randint(longest // 4, longest)):
            while aim == here:
                aim = rng.choice([*wanted, _GOAL, _GOAL, rng.choice(cells)])
            near = _neighbours(here)
            safe = [cell for cell in near if things.get(cell) != "lava"] or near
            here = (
                rng.choice(near)
                if rng.random() < 0.1
                else min(safe, key=lambda cell: _distances(aim)[cell] + 2.5 * rng.random())
            )
            thing = things.get(here)
            lasting |= {("visited", (thing,))} if thing in colours else set()
            facts = lasting | ({("at", (thing,))} if thing in colours else {(thing, ())} if thing else set())
            steps.append(spelt(facts))
            if not (state := next_state(self.rules, state, facts, {})).isdigit():
                break
        return {"outcome": "incomplete" if state.isdigit() else state, "trace": steps}


_COLOURS, _WANTED = ("yellow", "red", "blue", "purple", "grey", "green"), ("yellow", "blue", "green")
_DOORS, _GOAL = {(6, 3), (6, 10), (2, 6), (9, 6)}, (11, 11)
_FLOOR = {cell for cell in product(range(1, 12), repeat=2) if 6 not in cell} | _DOORS


def _neighbours(cell: tuple[int, int]) -> list[tuple[int, int]]:
    x, y = cell
    return [each for each in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)) if each in _FLOOR]


@cache
def _distances(aim: tuple[int, int]) -> dict[tuple[int, int], int]:
    return dict(networkx.shortest_path_length(networkx.Graph({cell: _neighbours(cell) for cell in _FLOOR}), aim))


_ALL_YELLOW = "not some X: yellow(X) & !visited(X)"

FORM = {
    "all-yellow": Rooms(in_order(_ALL_YELLOW, "goal")),
    "green-but-one": Rooms(
        [("*", ["lava"], "dead-end"), *in_order("some X: at(X) & green(X) & !banned(X)", "goal")], lava=5
    ),
    "blue-all-yellow-7": Rooms(in_order("some X: at(X) & blue(X)", _ALL_YELLOW, "at(o7)", "goal")),
}


def drawn_at_random(seed: int) -> Task:
    """A world, its definitions and the shape of its machine. Some outcome may be rare, and some rule idle."""
    rng = random.Random(seed)
    kinds: dict[str, Any] = {"a": rng.randint(3, 8), "b": rng.randint(2, 5), "c": ["north", "south", "east"]}

    def relations(prefix: str, least: int, most: int) -> list[str]:
        return [
            f"{prefix}{n}({rng.choice(['a', 'a', 'b', 'a,b', 'a,a', 'b,c'])})" for n in range(rng.randint(least, most))
        ]

    events, static, fluents = relations("do", 3, 6), [*relations("is", 2, 6), "big(a)", "old(b)"], ["on(a)", "in(a,c)"]
    params = {"p": "a", "q": "b"}

    def definition() -> str:
        relation, own = _parsed(rng.choice(events))
        free = dict(zip("XY", own, strict=False))
        atoms = [f"{relation}({','.join(free)})"]
        while len(atoms) < rng.choice((2, 3)):
            relation, own = _parsed(rng.choice(static + fluents))
            words = [
                rng.choice([*(v for v in free if free[v] == k)] * 4 + ({"a": ["$p"], "b": ["$q"]}.get(k) or kinds[k]))
                for k in own
            ]
            if free.keys() & words and not any(relation in atom for atom in atoms):
                atoms.append(f"{'!' * (rng.random() < 0.3)}{relation}({','.join(words)})")
            elif rng.random() < 0.01:
                break
        return f"some {' '.join(free)}: {' & '.join(atoms)}"

    guards = [definition() for _ in range(rng.randint(2, 4))]
    if rng.random() < 0.3:
        guards[rng.randrange(len(guards))] = rng.choice(["bell", "not some X: big(X) & !on(X)"])
    rules, state = in_order(*guards), str(rng.randrange(1, len(guards)))
    rules += rng.choice(
        [[], [(state, [definition()], "0")], [(state, [definition()], "dead-end")], [("0", [definition()], state)]]
    )
    chances = {each: rng.uniform(0.3, 0.6) for each in static}
    return Task(rules, kinds, [*events, "bell"], chances, (), fluents, params, rng.choice((0.1, 0.3)), 0.3, longest=100)

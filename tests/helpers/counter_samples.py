"""Machines with counters: stocks, prices, timers and flags."""

import random
import re
from dataclasses import replace

import pytest
from support import library, paying

from rmlearn import Counters, Effect, Fit, FitResult, TaskResult, Trace, verdicts
from rmlearn.learn.budget import Clock
from rmlearn.learn.request import Request
from rmlearn.model import running
from rmlearn.model.renaming import renamed_machine


def spelt(name):
    """`wood>=2` has no spaces in these short texts."""
    return re.sub(r" ?>= ?", " >= ", name)


def effect(text):
    """`saw&!wet: log-1 plank+2 dust=0`"""
    when, changes = text.split(":")
    literals = {spelt(each.lstrip("!")): not each.startswith("!") for each in when.strip().split("&") if each}
    found = (re.fullmatch(r"(.+)([-+=]\d+)", each).groups() for each in changes.split())
    return Effect.of(literals, {name: None if amount == "=0" else int(amount) for name, amount in found})


def counting(world, effects, **maxima):
    """The library with these effects, separated by semicolons. A counter that is not named has no maximum."""
    parsed = tuple(map(effect, effects.split(";")))
    names = {name: spelt(name) for name in world.propositions}
    counters = Counters({name: None for each in parsed for name, _ in each.changes} | maxima, parsed)
    machines = {name: renamed_machine(each, names) for name, each in world.machines.items()}
    return replace(world, machines=machines, propositions=(), counters=counters)


def savings(price=12):
    effects = "wage: coin+2; tip: coin+1; snack: coin-1; rent: coin-3"
    return counting(library(task=f"u0 accept bike&coin>={price}"), effects, coin=3 * price)


def workshop(planks=6):
    effects = "chop: log+1; saw: log-1 plank+2; burn: log-1; mine: ore+1; shelf: plank-2"
    most = dict.fromkeys(["log", "plank", "ore"], planks + 3)
    return counting(library(task=f"u0 accept cart&plank>={planks}&ore>=3"), effects, **most)


def oven(minutes=15):
    effects = "knead&!baking>=1: dough+1; bake: dough-1 baking+1; baking>=1: minutes+1; take: baking=0 minutes=0"
    edges = f"u0 accept take&minutes>={minutes}; u0 reject !take&minutes>={minutes + 6}"
    return counting(library(task=edges), effects, dough=1, baking=1)


def battery(charge=20):
    flat, alive = f"!dock&used>={charge - 1}", ("dock", f"!used>={charge - 1}")
    edges = [f"u{n} u{n + 1} " + "|".join(f"site{n}&{each}" for each in alive) for n in (0, 1)]
    edges += ["u2 accept site2", f"u0 reject {flat}", f"u1 reject {flat}", f"u2 reject !site2&{flat}"]
    return counting(library(task=";".join(edges)), ": used+1; dock: used=0")


def lives(count=3):
    hurt = f"spike&hurt>={count - 1}|saw&hurt>={count - 1}"
    edges = f"u0 reject {hurt}; u0 accept flag&coins>=4&!spike&!saw"
    return counting(library(task=edges), "coin: coins+1; spike: hurt+1; saw: hurt+1; heart: hurt-1", coins=4)


def stock():
    return counting(paying("u0 u0 sell&loaves>=1", [1]), "bake: loaves+1; sell: loaves-1")


def kitchen(steps=20):
    """The timer runs only while the pot is full."""
    effects = (
        "onion&!soup>=1: held+1 plate=0; plate&!soup>=1: plate+1 held=0; pot&!onions>=3: held-1 onions+1;"
        f"onions>=3: cooked+1; pot&cooked>={steps}: plate-1 soup+1 onions=0 cooked=0; serve: soup-1"
    )
    return counting(paying("u0 u0 serve&soup>=1", [20]), effects, held=1, plate=1, soup=1, onions=3, cooked=steps)


def pickaxe():
    effects = (
        "hit_tree: wood+1; try_table: wood-2 table+1; try_wood_pickaxe&table>=1: wood-1 pickaxe+1;"
        "hit_stone&pickaxe>=1: stone+1; try_place_stone: stone-1"
    )
    edges = "u0 accept try_stone_pickaxe&wood>=1&stone>=1&!dead; u0 reject dead"
    return counting(library(task=edges), effects, wood=9, stone=9, table=1, pickaxe=1)


def first_times(count=22):
    names = [f"a{n}" for n in range(count)]
    world = paying("u0 u0 " + "|".join(f"{name}&!had-{name}>=1" for name in names), [1])
    flags = {f"had-{name}": 1 for name in names}
    return counting(world, ";".join(f"{name}: had-{name}+1" for name in names), **flags)


def errands():
    """A callee and its caller compare the same counter."""
    world = library(
        buy="u0 accept shop&coin>=2", task="u0 u1 true buy; u1 accept home&coin>=1; u1 reject home&!coin>=1"
    )
    return counting(world, "work: coin+1; shop: coin-2", coin=4)


SMALL = {
    "savings": savings(4),
    "workshop": workshop(2),
    "oven": oven(3),
    "battery": battery(4),
    "lives": lives(),
    "stock": stock(),
    "kitchen": kitchen(2),
    "pickaxe": pickaxe(),
    "first-times": first_times(3),
    "errands": errands(),
}


def replayed(world, labels):
    """The reward and outcome of each step, by the two interpreters that `verify` uses."""
    position, results = running.Position(world, running.start(world, world.task())), []
    for label in world.counters_of([world.task()]).labels(map(frozenset, labels)):
        move, position, _ = position[label]
        results.append((move.reward, move.outcome))
        if position is None:
            break
    return results


def random_episodes(world, count=60, length=40, seed=0):
    """Most steps hold one proposition, and some hold none or several."""
    rng, names = random.Random(seed), sorted(world.read_by([world.task()]))
    for _ in range(count):
        weights = [rng.random() ** 2 for _ in names]
        labels = [frozenset(rng.choices(names, weights, k=rng.choice([0, 1, 1, 1, 1, 2, 3]))) for _ in range(length)]
        yield labels[: len(replayed(world, labels))]


def recorded(world, **options):
    pays = world.machines[world.task()].has_own_rewards
    runs = ((labels, replayed(world, labels)) for labels in random_episodes(world, **options))
    return [Trace(labels, run[-1][1], rewards=[paid for paid, _ in run] if pays else None) for labels, run in runs]


each_world = pytest.mark.parametrize("world", SMALL.values(), ids=SMALL)


def judged(world, traces):
    """The task's result, as if `fit` had found this machine."""
    machine = replace(world.machines["task"], fit=Fit("size", 0, 0, "all", (), ()))
    world = replace(world, machines={**world.machines, "task": machine})
    result = FitResult(world, {"task": TaskResult(machine, 0, "all", len(traces))}, "size")
    return verdicts.judged(result, Request({"task": traces}, clock=Clock(), diagnose=True)).tasks["task"]

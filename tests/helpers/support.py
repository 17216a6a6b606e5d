"""Short ways to write machines and traces."""

import itertools
import random
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from rmlearn import Edge, Guard, Library, Machine, Outcome, Runner, Trace
from rmlearn.formats.trace_lines import to_line
from rmlearn.learn.budget import Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.model import running
from rmlearn.model.flat import place_after
from rmlearn.model.leniency import Leniency
from rmlearn.model.machines import call_to

ROOT = Path(__file__).parents[2]
CRAFTING = ROOT / "traces" / "crafting"
KEY_DOOR = ROOT / "traces" / "key-door.jsonl"
COMMAND = [sys.executable, "-m", "rmlearn"]


def guard(text):
    """`a&!b|c`, or `true`."""
    terms = ([] if term == "true" else term.split("&") for term in text.split("|"))
    return Guard.of(*({literal.lstrip("!"): not literal.startswith("!") for literal in term} for term in terms))


def machine(text):
    """Edges as `source target guard [callee ...]`, separated by semicolons. Starts in u0."""
    parts = [edge.split() for edge in text.split(";") if edge.strip()]
    edges = tuple(Edge(source, target, guard(when), call_to(call)) for source, target, when, *call in parts)
    states = tuple(dict.fromkeys(["u0", *(state for edge in edges for state in (edge.source, edge.target))]))
    return Machine(states, "u0", *(state if state in states else None for state in ("accept", "reject")), edges)


def paying(text, rewards, idle=0):
    """A library of one task whose edges pay these rewards, in order."""
    plain = machine(text)
    edges = tuple(replace(edge, reward=reward) for edge, reward in zip(plain.edges, rewards, strict=True))
    return Library({"task": replace(plain, edges=edges, idle_reward=idle)}, "task")


def library(**machines):
    """The last machine is the root."""
    return Library({name: machine(text) for name, text in machines.items()}, list(machines)[-1])


def steps(text):
    """`a,b - c` is {a, b}, then an empty step, then {c}."""
    return [[] if step == "-" else step.split(",") for step in text.split()]


def run(world, labels, task=None):
    """The outcome, and the number of steps read."""
    runner = Runner(world, task)
    for count, label in enumerate(steps(labels) if isinstance(labels, str) else labels, 1):
        if runner.step(label).done:
            return runner.outcome, count
    return "incomplete", len(labels.split() if isinstance(labels, str) else labels)


def all_labels(propositions):
    return [frozenset(c) for n in range(len(propositions) + 1) for c in itertools.combinations(propositions, n)]


def single_labels(propositions):
    return [frozenset(), *(frozenset([name]) for name in propositions)]


def record(world, labels, count=150, length=12, task=None, seed=0, paid=False):
    """Episodes of random labels, as the world judges them."""
    rng, runner, traces = random.Random(seed), Runner(world, task), []
    for _ in range(count):
        runner.reset()
        seen, rewards = [], []
        for label in rng.choices(labels, k=rng.randint(1, length)):
            seen.append(label)
            rewards.append((step := runner.step(label)).reward)
            if step.done:
                break
        traces.append(Trace(seen, runner.outcome, runner.task, rewards if paid else None))
    return traces


def sample_of(traces):
    return TaskData(traces, Leniency(), Clock()).sample


def mislabelled(traces, indices, seed=0):
    rng, changed = random.Random(seed), list(traces)
    for index in indices:
        changed[index] = replace(traces[index], outcome=rng.choice([o for o in Outcome if o != traces[index].outcome]))
    return changed


def logged_on(traces, labels, length, seed=0):
    """Episodes that have ended get random steps up to that length."""
    rng = random.Random(seed)
    return [
        t if t.outcome == "incomplete" else replace(t, labels=[*t.labels, *rng.choices(labels, k=length)][:length])
        for t in traces
    ]


def equivalent(a, b, labels, task=None):
    """Whether two libraries give the same outcomes and rewards on every trace over these labels."""
    pairs = [(running.start(a, a.task(task)), running.start(b, b.task(task)))]
    for here in pairs:
        for label in labels:
            x, y = running.step(a, here[0], label), running.step(b, here[1], label)
            if x[1:] != y[1:]:
                return False
            if x.outcome == "incomplete" and (x.stack, y.stack) not in pairs:
                pairs.append((x.stack, y.stack))
    return True


def reached(world, labels, allowed=lambda stack, label: True):
    """The fewest steps to each position and end, by steps that are allowed."""
    found = {running.start(world, world.root): 0}
    for place in (queue := list(found)):
        for label in () if isinstance(place, Outcome) else labels:
            if allowed(place, label) and (after := place_after(running.step(world, place, label))) not in found:
                found[after] = found[place] + 1
                queue.append(after)
    return found


def write_traces(path, traces):
    path.write_text("".join(to_line(trace) + "\n" for trace in traces))
    return path


def coin_flips(task="noise"):
    """Outcomes that no small machine explains."""
    rng = random.Random(0)
    words = sorted({tuple(rng.choices("abcd", k=14)) for _ in range(400)})
    return [Trace(word, rng.choice(["goal", "dead-end", "incomplete"]), task) for word in words]


def command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)


def guided(world, task, count=300, length=60, seed=0):
    """Episodes of the sample traces' agent, which often heads for what it needs next."""
    episodes = runpy.run_path(ROOT / "traces" / "generate.py")["episodes"]
    return [Trace(e["trace"], e["outcome"], task) for e in episodes(world, task, count, length, random.Random(seed))]


def crafting_world():
    return runpy.run_path(ROOT / "traces" / "generate.py")["CRAFTING"]


def completed_calls(world, task, traces):
    """The task's own edges whose callee some trace takes to its goal, each as source, callee and target."""
    completed = set()
    for trace in traces:
        stack, call = running.start(world, task), None
        for label in trace.labels:
            if len(stack) == 1 and (taken := running.edges_taken(world, stack[0], label)):
                call = taken[stack[0]] if taken[stack[0]].call else None
            stack, _, outcome = running.step(world, stack, label)
            if call and len(stack) == 1 and stack[0].machine == task:
                completed.add((call.source, call.call, call.target))
            if outcome != "incomplete":
                break
    return completed

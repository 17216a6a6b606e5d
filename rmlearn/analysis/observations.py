"""What traces have shown of any list of steps, and when that rules out one state for two prefixes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from rmlearn.model.leniency import Leniency
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace
from rmlearn.model.witness import Experiment, MachineClass, Observation, Steps


class _Node(dict[Label, "_Node"]):
    outcome: Outcome | None = None
    """At a fixed horizon it is unknown within a trace that ended."""
    reward: float | None = None


class Observations:
    """A prefix tree of traces that do not contradict each other."""

    def __init__(self, traces: Iterable[Trace], leniency: Leniency, machine_class: MachineClass) -> None:
        self._root, self._is_fixed, self._class = _Node(), leniency.fixed_horizon, machine_class
        self._root.outcome = Outcome.INCOMPLETE
        for trace in traces:
            self.add(trace)

    def add(self, trace: Trace) -> None:
        node, trace = self._root, as_read_by(self._class, trace)
        is_known_throughout = trace.outcome is Outcome.INCOMPLETE or not self._is_fixed
        for step, label in enumerate(trace.labels):
            node = node.setdefault(label, _Node())
            if is_known_throughout:
                node.outcome = Outcome.INCOMPLETE
            if trace.rewards and node.reward is None:
                node.reward = trace.rewards[step]
        node.outcome = trace.outcome

    def of(self, prefix: Steps, continuation: Steps) -> Observation | None:
        """As far into the continuation as any trace went. None if none tells how things stand after the prefix."""
        path = self._path(prefix + continuation)
        while (outcome := path[-1].outcome) is None:
            path.pop()
        if (steps := len(path) - 1 - len(prefix)) < 0:
            return None
        rewards = tuple(node.reward for node in path[1:] if node.reward is not None)
        return Observation(steps, outcome, rewards if rewards and len(rewards) == len(path) - 1 else None)

    def telling_continuations(self, prefixes: Sequence[Steps]) -> Iterator[tuple[Steps, list[int]]]:
        """Those on whose last step the traces differ, each with the places of the prefixes that it has followed."""
        paths = ((place, self._path(prefix), len(prefix)) for place, prefix in enumerate(prefixes))
        pending = [(Steps(), {place: path[-1] for place, path, length in paths if len(path) > length})]
        while pending:
            steps, nodes = pending.pop()
            if steps and len({(node.outcome, node.reward) for node in nodes.values()}) > 1:
                yield steps, list(nodes)
            onward: dict[Label, dict[int, _Node]] = {}
            for place, node in nodes.items():
                for label, child in node.items():
                    onward.setdefault(label, {})[place] = child
            shared = sorted((label for label in onward if len(onward[label]) > 1), key=sorted)
            pending += [((*steps, label), onward[label]) for label in shared]

    def _path(self, steps: Steps) -> list[_Node]:
        """From the root, as far as any trace went."""
        path = [self._root]
        for label in steps:
            if (onward := path[-1].get(label)) is None:
                break
            path.append(onward)
        return path


def as_read_by(machine_class: MachineClass, trace: Trace) -> Trace:
    """Without its empty steps if they are ignored."""
    if machine_class == "all" or all(trace.labels):
        return trace
    rewards = trace.rewards and [paid for label, paid in zip(trace.labels, trace.rewards, strict=True) if label]
    return Trace(filter(None, trace.labels), trace.outcome if any(trace.labels) else "incomplete", rewards=rewards)


def differ(a: Observation, b: Observation, leniency: Leniency) -> bool:
    """Whether no one state could give both on the same continuation."""
    if _rules_out(a, b, leniency) or _rules_out(b, a, leniency):
        return True
    if leniency.fixed_horizon or not (a.rewards and b.rewards):
        return False
    paid = zip(_rewards_that_count(a, leniency), _rewards_that_count(b, leniency), strict=False)
    return any(x != y and abs(x - y) > leniency.margin(x) + leniency.margin(y) for x, y in paid)


def _rules_out(ending: Observation, other: Observation, leniency: Leniency) -> bool:
    if ending.outcome is Outcome.INCOMPLETE:
        return False
    if other.outcome is Outcome.INCOMPLETE:
        return other.steps >= ending.steps
    return other.outcome is not ending.outcome or (other.steps != ending.steps and not leniency.fixed_horizon)


def _rewards_that_count(seen: Observation, leniency: Leniency) -> tuple[float, ...]:
    rewards = seen.rewards or ()
    own = rewards[len(rewards) - seen.steps :]
    return own[:-1] if leniency.shrinking_prize and seen.outcome is Outcome.GOAL else own


def goes_on(seen: Observation, leniency: Leniency) -> bool:
    """Whether it shows that the episode had not ended with its prefix."""
    return seen.outcome is Outcome.INCOMPLETE or (seen.steps > 0 and not leniency.fixed_horizon)


def told_apart(prefixes: int, experiments: Iterable[Experiment], leniency: Leniency) -> list[int]:
    """For each prefix, a bit for each that the experiments tell from it."""
    alike: dict[int, dict[Observation, set[int]]] = {}
    for prefix, continuation, seen in experiments:
        own = seen._replace(rewards=seen.rewards and seen.rewards[len(seen.rewards) - seen.steps :])
        alike.setdefault(continuation, {}).setdefault(own, set()).add(prefix)
    apart = [0] * prefixes
    for groups in alike.values():
        bits = {seen: sum(1 << prefix for prefix in group) for seen, group in groups.items()}
        others = dict.fromkeys(groups, 0)
        for a, b in combinations(groups, 2):
            if differ(a, b, leniency):
                others[a] |= bits[b]
                others[b] |= bits[a]
        for seen, group in groups.items():
            for prefix in group:
                apart[prefix] |= others[seen]
    return apart

"""The machines that could be true in place of a task's own, each with the odds that it is, if it fits.

One that is no larger is as good as the machine. A larger one is as plausible as its further edge is usual. Outcomes
hardly ever refute a rival that runs ahead of the machine, so the episodes that carry on as if it had not count against
it. They nearly always refute one that falls behind, so each success that fails to counts for it.
"""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice, pairwise

from rmlearn.model.guards import TRUE, Guard, Term
from rmlearn.model.library import start_of
from rmlearn.model.machines import Edge
from rmlearn.model.notation import label_text, name_text, term_text
from rmlearn.model.running import initial_frame
from rmlearn.model.stacks import Frame
from rmlearn.model.steps import Label
from rmlearn.verdicts.changes import Change, Freed, Gated, Ordered, Primed, Rewired, Skipped
from rmlearn.verdicts.places import Node
from rmlearn.verdicts.record import Episode, Record
from rmlearn.verdicts.recounting import Variant, Variants
from rmlearn.verdicts.shapes import Customs, Deed, Shape

_NEGLIGIBLE = 1e-4
"""A thousand such rivals would not tip a verdict, so they are not run."""
_PER_TRY_AHEAD = 0.5
"""An agent may repeat a step that has counted already, but seldom every time."""
_LUCK_OF_CATCHING_UP = 0.5
"""By luck, an episode makes up for a lost step at most about half the time."""
_ODDS_OF_A_FREE_ORDER = 0.1
"""For each pair of steps that no episode has tried the other way round."""
_ODDS_OF_SOME_FURTHER_NEED = 0.1
"""Shared among all the steps, orders or literals that a machine could lack, before any episode speaks for one."""
_IDLE_LABELS_TO_PAIR, _FURTHER_EFFECTS_TO_TRY = 8, 24
_STEPS_FOR_RATES = 10_000
"""Enough to tell how often each proposition comes."""
_SHARE_FOR_A_LOCAL_EXCEPTION = 0.1
"""What is fatal wherever it was tried is seldom harmless in just one state."""


@dataclass(frozen=True)
class Rival:
    change: Change | Node
    """Or the start of a whole other machine."""
    describe: Callable[[], str]
    """How it differs, as a clause."""
    odds: float = 1
    luck: Callable[[Episode, int], float] | None = None
    """The chance that it would fit a success if the machine were right, given the steps that could have shown it."""
    names: frozenset[str] = frozenset()
    """Any propositions that it tests and the machine may not."""
    claim: Hashable = None
    """Rivals with the same one stand for each other, and only the first that fits counts."""
    spares: Edge | None = None
    """The edge that it does without."""


class Rivals:
    """By changes to the task's own machines."""

    def __init__(self, record: Record) -> None:
        self._record, self._library = record, record.places.library
        self._least_odds = sys.float_info.min if record.is_thin else _NEGLIGIBLE
        self._variants = Variants(record)
        self._shapes = {name: Shape(self._library.machines[name]) for name in record.machines}
        self._names = sorted(frozenset[str]().union(*record.alphabet))
        self._frames = [Frame(name, state) for name, shape in self._shapes.items() for state in shape.inner_states]
        self._label_of: dict[tuple[Frame, Edge], Label] = {}
        """The plainest that takes each edge, if any that was seen does."""
        for frame in self._frames:
            for label in record.plainest_labels():
                if edge := record.places.edge_from(frame, label):
                    self._label_of.setdefault((frame, edge), label)
        self._advances = [(frame, edge) for frame, edge in self._label_of if self._deed(frame, edge) is Deed.ADVANCES]

    def without_a_step(self) -> Iterator[Rival]:
        """The smaller ones that say which edges are only assumed."""
        for frame, edge in self._advances:
            describe = partial(self._text, "it does without {}", frame, edge)
            yield Rival(Skipped(frame, replace(edge, call=None)), describe, claim=(frame, edge), spares=edge)
            if not edge.callees and len(self._library.machines[frame.machine].outgoing[frame.state]) > 1:
                # The state may be needed for its other edges.
                describe = partial(self._text, "in it, any step will do for {}", frame, edge)
                yield Rival(Rewired(frame, partial(_by_default, edge)), describe, claim=(frame, edge), spares=edge)
            for callee in sorted(set(edge.callees) - self._shapes.keys()) if len(edge.callees) > 1 else ():
                if end := self._library.machines[callee].accepting:
                    first = initial_frame(self._library, callee)
                    yield Rival(
                        Skipped(first, Edge(first.state, end, TRUE)),
                        partial("it does without {}".format, name_text(callee)),
                    )
        for frame, edge in self._label_of:
            change = Rewired(frame, partial(_in_place_of, edge, None))
            is_taken = any(self._record.places.edge_from(frame, label) is edge for label in self._record.tried[frame])
            spares = edge if is_taken and self._deed(frame, edge) is not Deed.DIES else None
            describe = partial(self._text, "it ignores {}", frame, edge)
            yield Rival(change, describe, self._odds_of_changing(frame, edge, Deed.STAYS), spares=spares)

    def others(self) -> Iterator[Rival]:
        """Roughly the most plausible first."""
        yield from map(_recounted, self._variants.near())
        for frame in self._frames:
            yield from self._with_states_merged(frame)
        for frame, edge in self._label_of:
            yield from self._with_another_target(frame, edge)
            yield from self._with_another_guard(frame, edge)
        for frame, edge in self._advances:
            yield from self._with_a_free_order(frame, edge)
            yield from self._with_a_further_step(frame, edge)
        for frame in self._frames:
            yield from self._with_a_further_edge(frame)
        yield from self._with_a_fixed_order()

    def far_fetched(self) -> Iterator[Rival]:
        """A step that seems to do nothing bars the way on, or opens another. These are for thin evidence."""
        yield from islice(self.with_a_further_effect(), _FURTHER_EFFECTS_TO_TRY)

        def describe(frame: Frame, edge: Edge, first: Label, second: Label | None) -> str:
            how = "no longer counts" if second is None else f"may be replaced by {label_text(second)}"
            return f"in it, {self._text('{}', frame, edge)} {how} after {label_text(first)}"

        for frame, edge in self._label_of:
            idle = [label for label in self._record.alphabet if not self._record.places.edge_from(frame, label)]
            idle = list(filter(self._record.places.counters.names_of_comparisons.isdisjoint, idle))
            for first in (idle := idle[:_IDLE_LABELS_TO_PAIR]):
                for second in (None, *idle * (not edge.callees)):
                    instead = partial(_in_place_of, edge, None) if second is None else partial(_on_label, second, edge)
                    text, names = partial(describe, frame, edge, first, second), first.union(second or ())
                    yield Rival(
                        Primed(frame, instead, first), text, _NEGLIGIBLE, names=names, claim=(frame, edge, "far")
                    )

    def with_a_further_effect(self) -> Iterator[Rival]:
        """They are many, and together too unlikely to tip a verdict."""
        return map(_recounted, self._variants.far())

    def _with_states_merged(self, frame: Frame) -> Iterator[Rival]:
        shape = self._shapes[frame.machine]
        for other in shape.peers(frame.state):
            text = "it does not tell {} from {}".format
            describe = partial(text, self._state_text(frame), name_text(other))
            yield Rival(Skipped(frame, Edge(frame.state, other, TRUE)), describe, claim=(frame, "merged"))

    def _with_another_target(self, frame: Frame, edge: Edge) -> Iterator[Rival]:
        for deed in (Deed.ADVANCES, Deed.FALLS_BACK, Deed.DIES):
            odds = self._odds_of_changing(frame, edge, deed)
            for target in self._shapes[frame.machine].targets(frame.state, deed):
                if target != edge.target and odds > self._least_odds:
                    change = Rewired(frame, partial(_in_place_of, edge, replace(edge, target=target)))
                    describe = partial(self._text, "in it, {} leads to {}", frame, edge, target)
                    yield Rival(change, describe, odds, claim=(frame, edge, deed))

    def _with_another_guard(self, frame: Frame, edge: Edge) -> Iterator[Rival]:
        """Only where several propositions hold at once is there more to a guard than its edge."""
        if len(self._record.alphabet[-1]) < 2:
            return
        yield from self._with_a_literal_less(frame, edge)
        steps = {
            label: n for label, n in self._record.steps.items() if self._record.places.edge_from(frame, label) is edge
        }
        taken = [label for label in self._record.tried[frame] if label in steps]
        odds, total = _ODDS_OF_SOME_FURTHER_NEED / len(self._label_of) / len(self._names), sum(steps.values())
        with_name, taken_with = Counter[str](), Counter(name for label in taken for name in label)
        for label, count in steps.items():
            with_name.update(dict.fromkeys(label, count))
        for name in sorted(with_name.keys() - self._library.trigger(edge).propositions):
            if taken_with[name] == len(taken) > 0 and not edge.callees:
                yield self._guarded(frame, edge, Guard.of({name: True}), f"is on {name_text(name)} instead")
            for value in (True, False) if with_name[name] < total else ():
                if taken_with[name] == len(taken) * value:
                    term, share = Term.of({name: value}), with_name[name] / total
                    rival = self._guarded(frame, edge, edge.guard & Guard((term,)), f"also needs {term_text(term)}")
                    yield replace(rival, odds=odds, luck=partial(_constant, share if value else 1 - share))

    def _with_a_literal_less(self, frame: Frame, edge: Edge) -> Iterator[Rival]:
        for name in sorted(edge.guard.propositions):
            terms = tuple(Term(term.present - {name}, term.absent - {name}) for term in edge.guard.terms)
            if edge.callees or all(term.present for term in terms):
                rival = self._guarded(frame, edge, Guard(terms), f"does not depend on {name_text(name)}")
                is_fatal = self._customs.chance(name, Deed.DIES) > 0.5
                yield replace(rival, odds=_SHARE_FOR_A_LOCAL_EXCEPTION if is_fatal else 1)

    def _guarded(self, frame: Frame, edge: Edge, guard: Guard, how: str) -> Rival:
        start = start_of(edge.call, self._library.starts)

        def instead(label: Label, own: Edge | None) -> Edge | None:
            return edge if guard.holds(label) and start.holds(label) else None if own is edge else own

        return Rival(
            Rewired(frame, instead), lambda: f"in it, {self._text('{}', frame, edge)} {how}", names=guard.propositions
        )

    def _with_a_free_order(self, frame: Frame, edge: Edge) -> Iterator[Rival]:
        following = Frame(frame.machine, edge.target)
        for second in self._library.machines[frame.machine].outgoing[edge.target] if following != frame else ():
            if (following, second) in self._label_of and self._deed(following, second) is Deed.ADVANCES:
                change = Freed(frame, following, self._library.trigger(second).holds)
                if (odds := _ODDS_OF_A_FREE_ORDER * _PER_TRY_AHEAD ** self._tries(change)) > self._least_odds:
                    yield Rival(
                        change, partial(self._text, "in it, {} may come a step sooner", following, second), odds
                    )

    def _with_a_further_step(self, frame: Frame, edge: Edge) -> Iterator[Rival]:
        odds = _ODDS_OF_SOME_FURTHER_NEED / len(self._advances) / max(1, len(self._names))
        trigger = self._library.trigger(edge)
        for name, (rate, lasts) in self._events.items():
            if not (lasts and name in trigger.propositions):  # It would come twice by merely lasting.
                describe = partial(self._text, "in it, {} counts only after {}", frame, edge, name)
                for at_any_time in (False,) if name in self._record.tested else (False, True):
                    change, luck = Gated(frame, edge, name, at_any_time), partial(_meeting, rate, at_any_time)
                    yield Rival(change, describe, odds, luck, frozenset([name]), (frame, edge, name))

    def _with_a_further_edge(self, frame: Frame) -> Iterator[Rival]:
        def describe(name: str | None, target: str) -> str:
            what = "an empty step" if name is None else name_text(name)
            return f"in it, {what} in {self._state_text(frame)} leads to {name_text(target)}"

        shape, tries = self._shapes[frame.machine], self._idle_tries[frame]
        idle = (label for label in self._record.alphabet if not self._record.places.edge_from(frame, label))
        for name in dict.fromkeys(name for label in idle for name in _names_in(label)):
            for deed in (Deed.DIES, Deed.FALLS_BACK, Deed.ADVANCES):
                odds = self._customs.odds(name, deed, against=Deed.STAYS)
                if deed is not Deed.FALLS_BACK and (odds := odds * _PER_TRY_AHEAD ** tries[name]) < self._least_odds:
                    continue
                for target in shape.targets(frame.state, deed):
                    lost = shape.steps_lost(frame.state, target) * (not self._record.leniency.fixed_horizon)
                    luck = partial(_constant, _LUCK_OF_CATCHING_UP ** min(lost, 2)) if lost > 0 else None
                    change = Rewired(frame, partial(_if_idle, name, self._new_edge(frame, target)))
                    names = frozenset(filter(None, [name]))
                    yield Rival(change, partial(describe, name, target), odds, luck, names, (frame, name, deed))

    def _with_a_fixed_order(self) -> Iterator[Rival]:
        def describe(frame: Frame, edge: Edge, other: Frame) -> str:
            return f"in it, {self._text('{}', frame, edge)} counts only after {self._state_text(other)}"

        steps = [(frame, edge) for frame, edge in self._advances if not edge.callees]
        waits = dict.fromkeys(frame for frame, _ in steps)
        pairs = [(*step, other) for step in steps for other in self._record.beside[step[0]] if other in waits]
        pairs = [(frame, edge, other) for frame, edge, other in pairs if other.machine != frame.machine]
        luck = partial(_constant, _LUCK_OF_CATCHING_UP)
        for pair in pairs:
            yield Rival(Ordered(*pair), partial(describe, *pair), _ODDS_OF_SOME_FURTHER_NEED / len(pairs), luck)

    def _new_edge(self, frame: Frame, target: str) -> Edge:
        """It pays what the others into that state do, if the episode ends there."""
        machine = self._library.machines[frame.machine]
        is_final = target in (machine.accepting, machine.rejecting)
        rewards = (edge.reward for edge in machine.edges if is_final and edge.target == target)
        return Edge(frame.state, target, TRUE, reward=next(rewards, machine.idle_reward))

    def _odds_of_changing(self, frame: Frame, edge: Edge, deed: Deed) -> float:
        """An edge that stands for a rule of its own can change at no cost in size."""
        machine, own = self._library.machines[frame.machine], self._deed(frame, edge)
        odds = min(self._customs.odds(name, deed, against=own) for name in self._causes(frame, edge))
        if own is Deed.DIES and machine.invented:
            return odds * _SHARE_FOR_A_LOCAL_EXCEPTION
        rules = machine.fit.rules if machine.fit else ()
        if not rules or any((rule.source, rule.target or rule.source) == (edge.source, edge.target) for rule in rules):
            return 1
        return odds * _SHARE_FOR_A_LOCAL_EXCEPTION if own is Deed.DIES and odds < 1 else odds

    @cached_property
    def _idle_tries(self) -> dict[Frame, Counter[str | None]]:
        """For each proposition, or None for an empty step, how often it was read in each state to no effect."""
        tries = {frame: Counter[str | None]() for frame in self._frames}
        for frame, counts in tries.items():
            for label in self._record.tried[frame]:
                if not self._record.places.edge_from(frame, label):
                    counts.update(dict.fromkeys(_names_in(label), self._record.tries(frame, label)))
        return tries

    @cached_property
    def _customs(self) -> Customs:
        """Every state needs one way on, so only further ones say how usual that is."""
        seen = [(name, Deed.STAYS) for counts in self._idle_tries.values() for name in counts]
        first = dict(reversed(self._advances))
        for (frame, edge), label in self._label_of.items():
            if edge is not first.get(frame) and self._record.tries(frame, label):
                seen += ((name, self._deed(frame, edge)) for name in self._causes(frame, edge))
        return Customs(seen)

    @cached_property
    def _events(self) -> dict[str, tuple[float, bool]]:
        """How often each proposition comes true, and whether most then last. One that mostly holds is no event."""
        successes = (episode.labels for episode in self._record.episodes if episode.succeeds)
        pairs = chain.from_iterable(pairwise((frozenset[str](), *labels)) for labels in successes)
        steps, onsets, holding = Counter(islice(pairs, _STEPS_FOR_RATES)), Counter[str](), Counter[str]()
        for (before, label), count in steps.items():
            onsets.update(dict.fromkeys(label - before, count))
            holding.update(dict.fromkeys(label, count))
        total = steps.total()
        events = sorted(name for name in onsets if 2 * holding[name] <= total)
        do_last = 2 * sum(holding[name] > 2 * onsets[name] for name in events) > len(events)
        return {name: (onsets[name] / total, do_last) for name in events}

    def _tries(self, change: Change) -> int:
        frame, own = change.frame, self._record.places.edge_from
        labels = (label for label in self._record.tried[frame] if change.concerns(label, own(frame, label)))
        return sum(self._record.tries(frame, label) for label in labels)

    def _deed(self, frame: Frame, edge: Edge) -> Deed:
        return self._shapes[frame.machine].deed_of(edge)

    def _causes(self, frame: Frame, edge: Edge) -> list[str | None]:
        return _names_in(self._label_of[frame, edge] & self._library.trigger(edge).propositions)

    def _state_text(self, frame: Frame) -> str:
        return name_text(frame.state) + f" of {name_text(frame.machine)}" * (frame.machine != self._record.task)

    def _text(self, form: str, frame: Frame, edge: Edge, *names: str) -> str:
        """The form with the edge in words, and then the names."""
        label = self._label_of[frame, edge] & edge.guard.propositions
        step = " and ".join(map(name_text, edge.callees or sorted(label))) or label_text(label)
        return form.format(f"{step} in {self._state_text(frame)}", *map(name_text, names))


def _recounted(variant: Variant) -> Rival:
    return Rival(variant.change, lambda: variant.text, variant.odds, names=variant.names)


def _names_in(label: Label) -> list[str | None]:
    return [*sorted(label)] or [None]


def _in_place_of(edge: Edge, other: Edge | None, _: Label, own: Edge | None) -> Edge | None:
    return other if own is edge else own


def _on_label(wanted: Label, edge: Edge, label: Label, own: Edge | None) -> Edge | None:
    return edge if label == wanted else own


def _by_default(edge: Edge, _: Label, own: Edge | None) -> Edge:
    return own or edge


def _if_idle(name: str | None, edge: Edge, label: Label, own: Edge | None) -> Edge | None:
    return edge if own is None and (not label if name is None else name in label) else own


def _constant(chance: float, *_: object) -> float:
    return chance


def _meeting(rate: float, at_any_time: bool, episode: Episode, steps: int) -> float:
    """A long wait holds most things by chance."""
    return 1 - math.pow(1 - rate, len(episode.labels) if at_any_time else steps)

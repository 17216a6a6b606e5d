"""Asking for the continuations that tell a machine's states apart, where the traces do not yet."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations, islice, takewhile

from rmlearn.analysis.observations import Observations, as_read_by
from rmlearn.analysis.verify import Judge
from rmlearn.asking.inquiry import labelled, moves_on_empty_steps
from rmlearn.asking.proving.apartness import Apartness
from rmlearn.asking.proving.prefixes import busiest_ways_in, opening_of
from rmlearn.asking.proving.splitting import Split, Splitter
from rmlearn.asking.record import Record
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.model.questions import Question
from rmlearn.model.traces import Outcome, Trace
from rmlearn.model.ways import Letters
from rmlearn.model.witness import MachineClass, Steps, Witness
from rmlearn.suggestions.subject import Subject

_MOST_IMPOSSIBLE, _MOST_PAIRS_LEFT_ALIKE = 50, 10
"""In a row. The world then has a physics that the questions do not respect."""
_RECORDED_CONTINUATIONS = 3
"""To try after each of two prefixes, where the shortest continuation that would tell them apart cannot be played."""
_EXPLANATION = "it tells one state from others, for the proof that no flat machine has fewer"


class Refuted(Exception):
    """An answer was not as the machine says."""


class Prover:
    """For a machine that fits all of the `record`, to which `ask` adds."""

    def __init__(self, subject: Subject, record: Record, ask: Callable[[Question], Trace | None], clock: Clock) -> None:
        self._subject, self._record, self._ask, self._clock = subject, record, ask, clock
        self._table, self._splitter = subject.table, Splitter(subject.table)
        library, task, leniency = subject.library, subject.task, self._table.leniency
        traces = labelled(library, task, record.traces)
        self._misjudges = Judge(library, task, leniency, traces).mismatch
        # A tariff follows from the outcomes, so it tells no states apart.
        self._is_paid = self._table.has_rewards and not (library.machines[task].tariff or leniency.fixed_horizon)
        self._traces = list(map(self._as_evidence, traces))
        self.is_cut_short = False

    def witness(self) -> Witness:
        """The best one that the judge and the clock allow. Raises Refuted."""
        found = []
        for machine_class, ways_in in self._choices():
            found.append(self._attempt(machine_class, ways_in))
            if self.is_cut_short or len(found[-1].prefixes) == len(self._table.rows):
                break
        return max(found, key=lambda witness: witness.states)

    def _choices(self) -> Iterator[tuple[MachineClass, dict[int, Letters]]]:
        """A judge may add empty steps of its own, or be unable to take the shortest ways."""
        shortest = self._splitter.ways_in
        for machine_class in self._classes():
            yield machine_class, shortest
        for machine_class in self._classes():
            yield machine_class, (recorded := shortest | busiest_ways_in(self._table, self._words(machine_class)))
            if opening := opening_of(self._table, self._words(machine_class)):
                yield machine_class, recorded | {0: opening}

    def _classes(self) -> Iterator[MachineClass]:
        yield "all"
        heeds_them = moves_on_empty_steps(self._subject.library, self._subject.task)
        if not (heeds_them or all(all(trace.labels) for trace in self._traces)):
            yield "ignores-empty-steps"

    def _attempt(self, machine_class: MachineClass, ways_in: dict[int, Letters]) -> Witness:
        table, self._class, self._ways_in, self._impossible = self._table, machine_class, ways_in, 0
        self._observations = Observations(self._traces, table.leniency, machine_class)
        self._place = {state: place for place, state in enumerate(self._ways_in)}
        prefixes = list(map(table.labels, self._ways_in.values()))
        self._apartness = Apartness(prefixes, self._observations, table.leniency)
        self._played: list[tuple[Steps, list[int]]] = []
        try:
            self._apartness.consider_the_traces(self._clock)
            for split in self._splitter.splits():
                self._play(split)
            for state in self._ways_in:
                self._find_out(state, ())
            if ways_in is not self._splitter.ways_in:
                self._pair_by_pair()
        except Stopped:
            self.is_cut_short = True
            return self._apartness.witness(machine_class, self._shortest_endings())
        # With the tree's continuations first the witness is shorter, and the same in the next run.
        tidy = Apartness(prefixes, self._observations, table.leniency)
        for continuation, places in self._played:
            tidy.consider(continuation, places)
        if not tidy.is_complete:
            tidy.consider_the_traces(Clock())
        return tidy.witness(machine_class, self._shortest_endings())

    def _shortest_endings(self) -> Iterator[Steps]:
        first = self._apartness.prefixes[0]
        for outcome in (Outcome.GOAL, Outcome.DEAD_END):
            ended = (as_read_by(self._class, trace).labels for trace in self._traces if trace.outcome is outcome)
            if rests := [labels[len(first) :] for labels in ended if labels[: len(first)] == first]:
                yield min(rests, key=lambda steps: (len(steps), list(map(sorted, steps))))

    def _play(self, split: Split) -> None:
        """A state that is told from the other groups already needs no question."""
        self._clock.check()
        bits = [sum(1 << self._place[state] for state in group.states) for group in split.groups]
        everyone, apart = sum(bits), self._apartness.apart
        for group, own in zip(split.groups, bits, strict=True):
            for state in group.states:
                if everyone & ~own & ~apart[self._place[state]]:
                    self._find_out(state, split.continuation[: group.steps])
        places = [self._place[state] for group in split.groups for state in group.states]
        self._played.append((self._table.labels(split.continuation), places))
        self._apartness.consider(*self._played[-1])

    def _pair_by_pair(self) -> None:
        left_alike = 0
        for a, b in combinations(self._ways_in, 2):
            if not self._are_apart(a, b):
                for continuation in self._continuations_for(a, b):
                    self._play(self._splitter.split([a, b], continuation))
                    if self._are_apart(a, b):
                        break
                left_alike = 0 if self._are_apart(a, b) else left_alike + 1
                if left_alike >= _MOST_PAIRS_LEFT_ALIKE:
                    return

    def _are_apart(self, a: int, b: int) -> bool:
        return bool(self._apartness.apart[self._place[a]] >> self._place[b] & 1)

    def _continuations_for(self, a: int, b: int) -> Iterator[Letters]:
        """What has happened after one prefix may be possible after the other."""
        yield self._splitter.separating(a, b)
        words = self._words(self._class)
        for way in (self._ways_in[a], self._ways_in[b]):
            rests = (word[len(way) :] for word in words if word[: len(way)] == way)
            telling = (rest for rest in rests if len(self._splitter.split([a, b], rest).groups) > 1)
            yield from islice(telling, _RECORDED_CONTINUATIONS)

    def _find_out(self, state: int, continuation: Letters) -> None:
        table, way = self._table, self._ways_in[state]
        letters = table.until_the_end(way + continuation)
        seen = self._observations.of((), table.labels(letters))
        if (seen and seen.steps == len(letters)) or self._impossible >= _MOST_IMPOSSIBLE:
            return
        self._clock.check()
        question = self._subject.question(letters, _EXPLANATION)
        if (answer := self._ask(question)) is None:
            self._impossible += self._record.answer_to(question.labels) is None
            return
        [answer] = labelled(self._subject.library, self._subject.task, [answer])
        if self._misjudges(answer):
            raise Refuted
        self._impossible = 0
        self._traces.append(self._as_evidence(answer))
        self._observations.add(self._traces[-1])

    def _as_evidence(self, trace: Trace) -> Trace:
        return trace if self._is_paid or not trace.rewards else Trace(trace.labels, trace.outcome)

    def _words(self, machine_class: MachineClass) -> list[Letters]:
        """The traces, shortest first, each up to its first label that the table lacks."""
        letter_of = self._table.letter_of
        steps = (as_read_by(machine_class, trace).labels for trace in self._traces)
        words = (tuple(map(letter_of.__getitem__, takewhile(letter_of.__contains__, labels))) for labels in steps)
        return sorted(filter(None, words), key=lambda word: (len(word), word))

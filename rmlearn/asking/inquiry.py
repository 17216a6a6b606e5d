"""Questioning one task's machine, and mending it, until it stands or only a new search could correct it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from rmlearn.analysis.belonging import with_tasks
from rmlearn.analysis.verify import Judge
from rmlearn.asking.doubting import Doubts
from rmlearn.asking.mending.mender import Mender
from rmlearn.asking.mending.repairing import Unanswerable
from rmlearn.asking.record import Record
from rmlearn.learn.budget import Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.assembly import assemble, start_of_machine
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.learn.request import Request
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Fit, Machine
from rmlearn.model.questions import Question
from rmlearn.model.steps import Label
from rmlearn.model.traces import Trace
from rmlearn.suggestions.subject import Subject
from rmlearn.verdicts.questioning import Questioning

_MOST_CELLS_TO_MEND = 20_000
"""A larger table has regularities that a search exploits, and that cell by cell would take too many questions."""
_CELLS_PER_STALE_QUESTION = 100
"""After a repair, the next questions about the old table are still useful, and for a large one new ones take time."""
_QUESTIONS_AFTER_A_SURPRISE = 10
"""Where a search must follow, it may as well have several surprises to go on."""
_MOST_REPLAYS = 30
"""Of the recordings that were set aside. If so many were wrong indeed, the rest will be too."""
_WALKS = 30
"""Through a machine with counters, once no rival is left."""
_CONFIRMATIONS = 3
"""With noise, a lone surprise is cheaper to set aside than to explain."""


class Inquiry:
    """`library` is the latest, with the mended machine. `ask` adds each answer to the `record`."""

    def __init__(
        self, library: Library, task: str, record: Record, ask: Callable[[Question], Trace | None], request: Request
    ) -> None:
        self.library, self._task, self._record, self._ask, self._request = library, task, record, ask, request

    def stands(self) -> bool:
        """Whether the machine has survived every question. Raises Stopped when the request's clock does."""
        if self._task in self.library.machines and self.library.counters_of([self._task]):
            return fits(self.library, self._task, self._record.traces) and self._survives_with_counters()
        subject, mender = self._subject(), None
        while True:
            before = self.library
            if self._can_be_mended(subject):
                mender = mender or Mender(subject, self._record, self._ask, self._request.clock, self._request.seed)
                try:
                    self._mend(subject, mender)
                except Unanswerable:
                    return False
            elif not (fits(before, self._task, self._record.traces) and self._survives(subject)):
                return False
            alphabet, subject = subject.table.alphabet, self._subject()
            if subject.table.alphabet != alphabet:
                mender = None
            elif self.library is before:
                return fits(before, self._task, self._record.traces)

    def _subject(self) -> Subject:
        library, task, request = self.library, self._task, self._request
        if task not in library.machines:
            fit = Fit("size", 0, 0, "all", (), (), 0, request.leniency, tuple(request.fatal))
            library = replace(library, machines={task: replace(assemble((), {}), fit=fit)}, root=None)
        return subject_of(library, task, self._record)

    def _can_be_mended(self, subject: Subject) -> bool:
        """Only if every trace says exactly what each of its steps did, on labels that will stay as they are."""
        table, leniency, reading = subject.table, subject.table.leniency, self.library.reading
        # With no machine to tell which traces are wrong, it is best to take them all as right for now.
        is_noisy = leniency.noise and self._task in self.library.machines
        is_vague = is_noisy or leniency.fixed_horizon or leniency.shrinking_prize
        has_gaps = any(trace.repeats_removed or trace.empty_steps_removed for trace in subject.traces)
        is_large = len(table.rows) * len(table.alphabet) > _MOST_CELLS_TO_MEND
        return not (is_vague or has_gaps or is_large or reading.relational or reading.readings)

    def _mend(self, subject: Subject, mender: Mender) -> None:
        request, before = self._request, mender.changes
        try:
            mender.run()
            if mender.changes == before:
                doubts = iter(Doubts(subject, self._record, request.clock, request.seed))
                if any(map(mender.is_surprised_by, doubts)):
                    stale = len(subject.table.rows) * len(subject.table.alphabet) // _CELLS_PER_STALE_QUESTION
                    for question in islice(doubts, stale):
                        mender.is_surprised_by(question, is_stale=True)
        finally:
            if mender.changes > before:
                data = TaskData(
                    self._record.traces[: mender.traces_fitted], subject.table.leniency, Clock(), request.fatal
                )
                self.library = with_machine(self.library, self._task, mender.machine(data))

    def _survives(self, subject: Subject) -> bool:
        request = self._request
        doubts = chain(_replays(subject), Doubts(subject, self._record, request.clock, request.seed))
        return self._is_unsurprised(doubts, lambda surprise: _variants(subject, surprise))

    def _survives_with_counters(self) -> bool:
        """Its states may be too many for a table, and a table that was mended would have lost the counters."""
        library, task, request = self.library, self._task, self._request
        traces, leniency = labelled(library, task, self._record.traces), library.machines[task].leniency
        questioning = Questioning(library, task, traces, leniency, clock=request.clock)
        return self._is_unsurprised(chain(questioning.about_rivals(), questioning.walks(_WALKS, request.seed)))

    def _is_unsurprised(
        self, doubts: Iterator[Question], confirming: Callable[[Question], Iterable[Question]] = lambda _: ()
    ) -> bool:
        library, task = self.library, self._task
        judge = Judge(library, task, library.machines[task].leniency, self._record.traces)

        def surprises(question: Question) -> bool:
            answer = self._ask(question)
            return answer is not None and judge.mismatch(labelled(library, task, [answer])[0]) is not None

        if (surprise := next(filter(surprises, doubts), None)) is None:
            return True
        for question in confirming(surprise) if self._request.leniency.noise else ():
            self._ask(question)
        for question in islice(doubts, _QUESTIONS_AFTER_A_SURPRISE):
            self._ask(question)
        return False


def _replays(subject: Subject) -> Iterator[Question]:
    """A recording that was set aside as noise may have been right."""
    table = subject.table
    for trace in islice((each for each in subject.evidence.misjudged if each.labels and not each.asked), _MOST_REPLAYS):
        letters = table.until_the_end(tuple(map(table.letter_of.__getitem__, trace.labels)))
        yield subject.question(letters, f"it replays {trace.origin}, which was set aside")


def _variants(subject: Subject, question: Question) -> Iterator[Question]:
    """Each has one more step that the machine ignores."""
    table, explanation = subject.table, "it checks a surprising answer, which may have been one of the wrong ones"
    letters = tuple(map(table.letter_of.__getitem__, question.labels))
    states = table.states_on(letters)[:-1]
    idle = (
        (step, letter)
        for letter in range(len(table.alphabet))
        for step, state in enumerate(states)
        if table.rows[state][letter][0] == state
    )
    longer = dict.fromkeys((*letters[:step], letter, *letters[step:]) for step, letter in idle)
    return (subject.question(each, explanation) for each in islice(longer, _CONFIRMATIONS))


def subject_of(library: Library, task: str, record: Record) -> Subject:
    """A machine may move on the empty step although no episode has one."""
    further = [Label()] * moves_on_empty_steps(library, task)
    return Subject(library, task, labelled(library, task, record.traces), library.machines[task].leniency, further)


def moves_on_empty_steps(library: Library, task: str) -> bool:
    edges = (edge for name in library.below([task]) for edge in library.machines[name].edges)
    return any(library.trigger(edge).holds(Label()) for edge in edges)


def labelled(library: Library, task: str, traces: Sequence[Trace]) -> list[Trace]:
    return [trace for _, trace in with_tasks(library, traces, default_task=task)]


def misjudged(library: Library, task: str, traces: Sequence[Trace]) -> list[Trace]:
    own = labelled(library, task, traces)
    judge = Judge(library, task, library.machines[task].leniency, own)
    return [trace for trace, seen_as in zip(traces, own, strict=True) if judge.mismatch(seen_as)]


def fits(library: Library, task: str, traces: Sequence[Trace]) -> bool:
    """Whether the task has a machine that misjudges no more traces than it set aside when it was learned."""
    fit = library.machines[task].fit if task in library.machines else None
    return fit is not None and len(misjudged(library, task, traces)) <= fit.set_aside


def with_machine(library: Library, task: str, machine: Machine) -> Library:
    """A caller's edges exclude its callees' first steps, so they are written anew. Callers go if they could not end."""
    machines, starts = {task: machine}, dict[str, Guard]()
    starts[task], changed = start_of_machine(machine, starts), {task}
    for name in library.starts:
        if name == task:
            continue
        old = library.machines[name]
        if not all(callee in machines and machines[callee].accepting for callee in old.callees):
            continue
        if changed.isdisjoint(old.callees):
            machines[name] = old
        else:
            anew = assemble(rules_of(old, library.starts), starts, old.idle_reward)
            machines[name] = replace(anew, fit=old.fit, tariff=old.tariff, invented=old.invented)
            changed.add(name)
        starts[name] = start_of_machine(machines[name], starts)
    return replace(library, machines=machines, root=None)

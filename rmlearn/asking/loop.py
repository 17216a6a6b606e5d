"""A whole run with a judge: draft, question each task, search in earnest, and question whatever that changed."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from rmlearn.analysis.compare import compare
from rmlearn.asking.answers import Answers
from rmlearn.asking.counting import Lookout, MayCount
from rmlearn.asking.inquiry import Inquiry, fits, labelled, misjudged, subject_of
from rmlearn.asking.judges import Judge
from rmlearn.asking.proving.claims import can_have_a_witness, with_witnesses
from rmlearn.asking.proving.prover import Prover, Refuted
from rmlearn.asking.record import Record
from rmlearn.asking.refitting import attempt, nothing, refit
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.request import Request
from rmlearn.learn.results import Asking, FitResult, JudgeError
from rmlearn.learn.run import Learned, with_machines
from rmlearn.learn.schedule.stages import EVERY_PHASE, NO_SEARCH, ONLY_TURNS, Phase
from rmlearn.model.branching import TooLarge
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.library import Library
from rmlearn.model.questions import Question
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.steps import Label
from rmlearn.model.traces import Trace
from rmlearn.model.witness import Witness
from rmlearn.suggestions.table import TooLargeToQuestion
from rmlearn.verdicts import judged
from rmlearn.verdicts.refusals import warnings_of_refusals

_SHARE_FOR_ASKING = 0.85
"""Of the time. The rest is for fitting the last answers."""
_SHARE_FOR_A_DRAFT, _SHARE_FOR_DEFINITIONS = 0.15, 0.5
"""Of the time that is left. Mending needs no machine to start from, but it cannot choose definitions."""
_SHARE_FOR_A_SEARCH = 0.5
"""Of the time that is left, since what it finds must be questioned too."""
_SHARE_FOR_A_WITNESS = 0.7
"""Of a task's time that is left. A part of a witness still gives a bound, and the search in earnest is yet to come."""
_SHARE_FOR_LAST_WITNESSES = 0.4
"""Of the time that is kept for fitting, if some machine is still being questioned by then."""
_MOST_SEARCHES_REFUTED = 2
"""The first may start afresh, and the second keeps a machine that fits unless it finds a better one."""
_SECONDS_AFTER_CTRL_C = 1


class Loop:
    """`failure` is set if the judge fails. The machines found until then are returned all the same."""

    def __init__(self, request: Request, reading: ReadingOptions, judge: Judge, answers: Answers) -> None:
        self._whole, self._reading, self._judge, self._answers = request, reading, judge, answers
        self._clock = request.clock.part(_SHARE_FOR_ASKING)
        self._records = {task: Record(list(traces)) for task, traces in request.tasks.items()}
        self._library = Library({}, reading=reading)
        """The latest machines, which an answer may have refuted since."""
        self._learned: Learned | None = None
        """What the last search in earnest gave."""
        self._standing: dict[str, Library] = {}
        """For each task, the library whose machine has survived every question."""
        self._witnesses: dict[str, tuple[Library, Witness]] = {}
        self._unfinished_proofs: set[str] = set()
        self._given_up: dict[str, str] = {}
        self._searches_refuted = 0
        self._lookout = Lookout(request, reading)
        self._asking = Asking()
        self.failure: JudgeError | None = None

    def run(self) -> Learned:
        """Raises InputError for traces or earlier answers that no machine could fit."""
        self._take_up_earlier_answers()
        try:
            with closing(self._judge):
                with suppress(Stopped):
                    self._draft()
                    return self._reported(self._pursue(), is_finished=True)
                self._prove_at_the_last()
        except JudgeError as error:
            self.failure = error
        return self._reported(self._best_so_far(), is_finished=False)

    def _take_up_earlier_answers(self) -> None:
        earlier = self._answers.earlier(self._reading)
        for question, trace in earlier:
            task = next(iter(self._records)) if trace.task is None and len(self._records) == 1 else trace.task
            if task is None:
                raise InputError(f"{trace.origin}: this answer names no task, and there are several")
            if task in self._records:
                self._records[task].add(trace, question)
                self._asking = replace(self._asking, earlier_answers=self._asking.earlier_answers + 1)
        if earlier and not self._asking.earlier_answers:
            first = earlier[0].trace
            problem = f"the earlier answers are about other tasks, such as {first.task!r}, and are not used"
            warnings.warn(f"{first.origin}: {problem}", InputWarning, 2)

    def _draft(self) -> None:
        share = _SHARE_FOR_DEFINITIONS if self._reading.relational or self._reading.readings else _SHARE_FOR_A_DRAFT
        request = replace(self._request(ONLY_TURNS, self._clock.part(share)), start=self._whole.start)
        self._library = attempt(request, self._reading).result.library
        self._clock.check()

    def _pursue(self) -> Learned:
        while True:
            if tasks := self._open_tasks():
                self._question(tasks)
            elif self._learned is None or self._learned.result.library is not self._library:
                if self._searches_refuted >= _MOST_SEARCHES_REFUTED:
                    return self._as_they_are()
                self._search_in_earnest()
            else:
                result = self._judged(self._learned.result)
                fits = (task.machine.fit for task in result.tasks.values() if task.machine)
                if not self._ask_all(doubt for fit in fits if fit for doubt in fit.doubts):
                    return self._learned._replace(result=result)

    @property
    def _solved(self) -> set[str]:
        return self._records.keys() & self._library.machines

    def _open_tasks(self) -> list[str]:
        """Callees first, so that their callers gain from what is mended in them."""
        tasks = dict.fromkeys(task for task in (*self._library.starts, *self._records) if task in self._records)
        return [task for task in tasks if task not in self._given_up and not self._stands(task)]

    def _stands(self, task: str) -> bool:
        standing, library = self._standing.get(task), self._library
        if standing is None or task not in library.machines or standing.definitions != library.definitions:
            return False
        return self._difference(task, standing, library) is None

    def _question(self, tasks: list[str]) -> None:
        """Each gets its share of the time, so that no large task starves the others."""
        refuted, may_count = [], []
        for done, task in enumerate(tasks):
            request = replace(self._whole, clock=self._clock.part(1 / (len(tasks) - done)))
            inquiry = self._inquiry(task, request)
            try:
                if inquiry.stands():
                    self._standing[task] = inquiry.library
                    self._prove(inquiry.library, task, request.clock.part(_SHARE_FOR_A_WITNESS))
                else:
                    refuted.append(task)
            except Refuted:
                del self._standing[task]
            except MayCount:
                may_count.append(task)
            except TooLargeToQuestion as error:
                self._given_up[task] = str(error)
            except Stopped:
                self._clock.check()
            finally:
                self._library = inquiry.library
        if refuted:
            self._refit(refuted)
        if may_count:
            self._look_for_counters(may_count)

    def _inquiry(self, task: str, request: Request) -> Inquiry:
        """Its questions may raise MayCount."""

        def ask(question: Question) -> Trace | None:
            self._lookout.check(inquiry.library, task, self._records[task].traces)
            return self._ask(question)

        inquiry = Inquiry(self._library, task, self._records[task], ask, request)
        return inquiry

    def _look_for_counters(self, tasks: list[str]) -> None:
        """Unless it finds some, the mending goes on from where it was."""
        request = self._request(ONLY_TURNS | {Phase.PARTS}, self._clock.part(_SHARE_FOR_A_SEARCH))
        library = self._learn(replace(request, start_is_a_guess=True)).result.library
        self._clock.check()
        if self._solved <= library.machines.keys() and library.counters_of(library.machines.keys() & set(tasks)):
            self._library = library

    def _prove(self, library: Library, task: str, clock: Clock) -> None:
        """Raises Refuted, since the questions for a witness test the machine too."""
        self._unfinished_proofs.discard(task)
        if library.counters_of([task]):  # Its states are only a part of its memory.
            return
        if can_have_a_witness(subject := subject_of(library, task, self._records[task])):
            prover = Prover(subject, self._records[task], self._ask, clock)
            self._witnesses[task] = subject.library, prover.witness()
            if prover.is_cut_short:
                self._unfinished_proofs.add(task)

    def _prove_at_the_last(self) -> None:
        """Rivals can take up any amount of time, and a witness does not depend on them."""
        self._clock = self._whole.clock.part(_SHARE_FOR_LAST_WITNESSES)
        for task in self._open_tasks():
            if not (self._judge.owes_an_answer or self._clock.has_stopped()) and self._fits(self._library, task):
                with suppress(Refuted, TooLargeToQuestion):
                    self._prove(self._library, task, self._clock)

    def _refit(self, refuted: list[str]) -> None:
        with self._blaming_the_answers():
            result = refit(self._request(ONLY_TURNS, self._clock.part(_SHARE_FOR_A_SEARCH)), self._reading).result
        self._clock.check()
        for task in refuted:
            self._standing.pop(task, None)
            if task not in result.library.machines:
                self._given_up[task] = ""
        if self._solved <= result.library.machines.keys():
            self._library = result.library
        else:  # A machine that the last answers have refuted is still better than none.
            self._given_up |= dict.fromkeys(refuted, "")

    def _search_in_earnest(self) -> None:
        """It may find a likelier machine, or calls, or a proof. The judge decides wherever it changes a behaviour."""
        request = self._request(EVERY_PHASE, self._clock.part(_SHARE_FOR_A_SEARCH), is_last=True)
        learned = self._learn(replace(request, start_is_a_guess=not (self._searches_refuted or self._whole.start)))
        self._clock.check()
        library, solved = learned.result.library, self._solved
        differences = (
            self._difference(task, library, self._library) for task in sorted(solved & library.machines.keys())
        )
        self._ask_all(filter(None, differences))
        if all(self._fits(library, task) for task in solved):
            self._learned, self._library = learned, library
        else:
            self._searches_refuted += 1

    def _difference(self, task: str, library: Library, other: Library) -> Question | None:
        """Machines with other definitions have no labels in common to ask about."""
        if library is other or library.definitions != other.definitions:
            return None
        traces = labelled(library, task, self._records[task].traces)
        labels = {Label()}.union(*(trace.labels for trace in traces))
        tolerance = 2 * self._whole.leniency.reward_tolerance
        try:
            differences = compare(library, other, task=task, labels=labels, reward_tolerance=tolerance).differences
        except TooLarge:  # With counters, they may differ in form and agree as far as a search can go.
            return None
        for difference in differences:
            explanation = f"another machine that fits the same traces differs at step {len(difference.trace)}"
            is_labelled = not library.read_by([task]).isdisjoint(library.definitions)
            return Question(task, difference.trace, difference.a.outcome, None, "rival", explanation, (), is_labelled)
        return None

    def _ask_all(self, questions: Iterable[Question]) -> bool:
        """Whether any was new. A machine that an answer refutes no longer stands."""
        before = self._asking.questions
        for question in questions:
            if self._ask(question) and not self._fits(self._library, question.task):
                self._standing.pop(question.task, None)
                self._given_up.pop(question.task, None)
                self._learned = None
        return self._asking.questions > before

    def _ask(self, question: Question) -> Trace | None:
        """None if the episode cannot happen, or was asked for before."""
        record, asking = self._records[question.task], self._asking
        if record.was_asked(question.labels):
            return None
        try:
            line = self._judge.answer(question, self._clock)
        except Stopped:
            self._clock.deadline = -math.inf  # What is left would not do for an answer.
            raise
        trace = self._answers.add(question, line)
        record.add(trace, question.labels)
        self._asking = replace(
            asking,
            questions=asking.questions + 1,
            steps=asking.steps + len(trace.labels),
            impossible=asking.impossible + (not trace.labels),
        )
        return trace if trace.labels else None

    def _fits(self, library: Library, task: str) -> bool:
        return fits(library, task, self._records[task].traces)

    def _request(self, phases: frozenset[Phase], clock: Clock, is_last: bool = False) -> Request:
        """On all that is known by now, from the latest machines."""
        start = self._library if self._solved else self._whole.start
        tasks = {task: list(record.traces) for task, record in self._records.items()}
        request = replace(self._whole, tasks=tasks, start=start, clock=clock, phases=phases, uses_all_the_time=False)
        return request if is_last else replace(request, holdout=0, diagnose=False)

    def _learn(self, request: Request) -> Learned:
        with self._blaming_the_answers():
            return attempt(request, self._reading)

    @contextmanager
    def _blaming_the_answers(self) -> Iterator[None]:
        """The draft has given the warnings about the options, and shown that only a new answer can be at fault."""
        try:
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                yield
        except InputError as error:
            if not self._asking.questions:
                raise
            raise JudgeError(f"no machine fits the judge's answers too: {error.cause}", error.advice) from None

    def _best_so_far(self) -> Learned:
        """A brief search takes up the last answers. Failing that, the latest machines are written as they are."""
        clock, solved = self._whole.clock, self._solved
        is_interrupted = clock.interrupted.is_set()
        learned = self._learned
        is_current = learned is not None and learned.result.library is self._library
        if not (is_current and all(self._fits(self._library, task) for task in solved)):
            brief = self._request(ONLY_TURNS, Clock(_SECONDS_AFTER_CTRL_C))
            try:
                learned = self._learn(brief if is_interrupted else self._request(EVERY_PHASE, clock, is_last=True))
            except JudgeError as error:
                self.failure, learned = self.failure or error, None
        if learned is None or not solved <= learned.result.library.machines.keys():
            return self._as_they_are()
        return learned._replace(result=self._judged(learned.result))

    def _as_they_are(self) -> Learned:
        """Each is verified on all the traces but the answers that have refuted it."""
        request, library = self._request(NO_SEARCH, Clock()), self._library
        tasks = {task: traces for task, traces in request.tasks.items() if task in library.machines}
        refuting = {
            task: [trace for trace in misjudged(library, task, traces) if trace.asked]
            for task, traces in tasks.items()
            if not self._fits(library, task)
        }
        tasks |= {task: [each for each in tasks[task] if each not in answers] for task, answers in refuting.items()}
        # The learner's remarks would take these machines for its own choice.
        kept = self._learn(replace(request, tasks=tasks)) if tasks else nothing(request, self._reading)
        result, remarks = judged(kept.result, replace(self._whole, tasks=tasks)), []
        for task, answers in refuting.items():
            if answers and (machine := result.library.machines.get(task)) and machine.fit:
                result = with_machines(result, {task: replace(machine, fit=replace(machine.fit, verdict="open"))})
                problem = f"the machine for {task!r} misjudges {len(answers)} of the last answers"
                remarks.append(InputWarning(f"{problem}, first {answers[0].origin}"))
        return Learned(result, remarks)

    def _judged(self, result: FitResult) -> FitResult:
        """Answers that came after the search were as predicted, and count as evidence too."""
        request = self._request(EVERY_PHASE, self._whole.clock, is_last=True)
        tasks = {name: replace(task, traces=len(request.tasks[name])) for name, task in result.tasks.items()}
        return judged(replace(result, tasks=tasks), request)

    def _reported(self, learned: Learned, is_finished: bool) -> Learned:
        result, remarks = with_witnesses(learned.result, self._witnesses), learned.remarks
        tasks = result.covering({task: each.traces for task, each in self._records.items()}).tasks
        self._library = result.library
        unfinished = (task for task in tasks if task in self._unfinished_proofs or not self._stands(task))
        asking = replace(self._asking, unfinished=tuple(unfinished))
        is_finished = is_finished and not self._unfinished_proofs
        timed_out = not (is_finished or self.failure or self._whole.clock.interrupted.is_set())
        remarks = [*remarks, *(InputWarning(problem) for problem in self._given_up.values() if problem)]
        remarks += warnings_of_refusals(result, self._whole.leniency)
        return Learned(replace(result, tasks=tasks, timed_out=timed_out, asking=asking), remarks)

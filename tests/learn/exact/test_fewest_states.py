"""The fewest states: what is called proved must agree with brute force, by whichever method it was proved."""

import math
import pickle
import random

import pytest
from brute_force import CALLEE, LABELS, completes_its_calls, judge
from support import library, sample_of

from rmlearn import Trace
from rmlearn.formats.traces.abbadingo import read_abbadingo
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.words import EMPTY
from rmlearn.learn.exact.states import merging
from rmlearn.learn.exact.states.merging import Merging
from rmlearn.learn.exact.states.search import StatesSearch
from rmlearn.learn.exact.states.solving import Solving
from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, REJECT, STAY, NumberedRule, state_count
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import Entry, RuleWriter
from rmlearn.learn.hypothesis.unfolding import Callee
from rmlearn.model.traces import Origin


class Gap(Exception):
    pass


class Row(dict):
    def __missing__(self, letter):
        raise Gap(self, letter)


def actions(targets, letter, calls):
    """The callee starts on every label but the empty one."""
    return [(call, target) for call in ([False, True] if calls and letter else [False]) for target in targets]


def can_be_filled(table, traces, targets, calls):
    """Try every action in each entry that some trace reads."""
    try:
        fits = all(judge(table, trace.labels) == (trace.outcome, len(trace.labels)) for trace in traces)
        return fits and completes_its_calls(table, traces)
    except Gap as gap:
        row, letter = gap.args
    for action in actions(targets, letter, calls):
        row[letter] = action
        if can_be_filled(table, traces, targets, calls):
            return True
    del row[letter]
    return False


def fewest_states(traces, calls, ignores_empty_steps):
    for states in range(1, 9):
        for finals in ([], ["goal"], ["dead-end"], ["goal", "dead-end"]):
            inner = range(states - len(finals))
            table = [Row({0: (False, state)} if ignores_empty_steps else {}) for state in inner]
            if table and can_be_filled(table, traces, [*inner, *finals], calls):
                return states


def tiny_input(seed, calls, ignores_empty_steps):
    rng = random.Random(seed)
    inner = range(rng.choice([2, 2, 2, 1 if calls else 3]))
    targets = [*inner, *inner, *rng.choice([["goal"], ["dead-end"], ["goal", "dead-end"]])]
    table = [[rng.choice(actions(targets, letter, calls)) for letter in range(4)] for _ in inner]
    for state in inner if ignores_empty_steps else ():
        table[state][0] = (False, state)
    labels = rng.choice([LABELS, LABELS[:3], LABELS[1:]])
    words = [rng.choices(labels, k=rng.randint(1, 5)) for _ in range(rng.choice([3, 8, 12 if calls else 30]))]
    traces = [Trace(word[: judge(table, word)[1]], judge(table, word)[0]) for word in words]
    return sorted(traces, key=lambda trace: len(trace.labels))


def problem_of(traces, calls=False, ignores_empty_steps=False):
    sample = sample_of(traces)
    return Problem(sample, (Callee(library(c=CALLEE), "c", sample.alphabet),) if calls else (), ignores_empty_steps)


def only(method, monkeypatch):
    """Keep the other method from settling any bound."""

    def stall(self, budget):
        budget.charge(math.ceil(budget.left))
        budget.check()

    monkeypatch.setattr(Merging if method is Solving else Solving, "find", stall)


def solved(search):
    while True:
        before = search.lower_bound
        if (candidate := search.step(math.inf)) is not None:
            assert search.problem.fits(candidate, search.budget)
            assert state_count(candidate) == search.lower_bound
            return candidate
        assert before < search.lower_bound < 20


def counting_problem(modulus):
    """Words in which the number of ones is a multiple of the modulus."""
    rng = random.Random(modulus)
    words = [rng.choices("01", k=rng.randint(0, 3 * modulus)) for _ in range(200)]
    lines = [f"{int(word.count('1') % modulus == 0)} {len(word)} {' '.join(word)}" for word in words]
    return problem_of(list(read_abbadingo([f"{len(lines)} 2", *lines], Origin("words", 0))), ignores_empty_steps=True)


@pytest.mark.parametrize("ignores_empty_steps", [False, True])
@pytest.mark.parametrize("method", ["merging", "merging from an empty tree", "SAT", "SAT with a callee"])
def test_the_search_stops_where_brute_force_does(method, ignores_empty_steps, monkeypatch):
    if method == "merging from an empty tree":
        monkeypatch.setattr(merging, "_MOST_STEPS", 0)
    only(Merging if "merging" in method else Solving, monkeypatch)
    calls, found = "callee" in method, set()
    for seed in range(30):
        traces = tiny_input(seed, calls, ignores_empty_steps)
        search = StatesSearch(problem_of(traces, calls, ignores_empty_steps), Budget(Clock()))
        candidate = solved(search)
        assert state_count(candidate) == fewest_states(traces, calls, ignores_empty_steps), seed
        assert not ignores_empty_steps or all(line.present or line.call for line in candidate), seed
        found.add(state_count(candidate))
    assert len(found) >= 3


def test_a_callee_can_reject_for_its_caller():
    traces = [Trace(["a", "b"], "goal"), Trace(["b"], "dead-end")]
    assert state_count(solved(StatesSearch(problem_of(traces, calls=True), Budget(Clock())))) == 2
    assert state_count(solved(StatesSearch(problem_of(traces), Budget(Clock())))) == 4


def test_a_call_to_a_machine_that_heeds_empty_steps_needs_a_positive_literal():
    sample = sample_of([Trace(["a", []], "goal"), Trace(["a", "a"], "incomplete")])
    callee = Callee(library(c="u0 u1 a; u1 accept !a"), "c", sample.alphabet)
    assert solved(StatesSearch(Problem(sample, (callee,), True), Budget(Clock()))) == (
        NumberedRule(0, 1, 0, "c", ACCEPT),
    )


def test_propositions_that_do_not_matter_get_no_rule():
    rng, traces = random.Random(0), []
    for _ in range(100):
        names = rng.choices("abwxyz", k=12)
        end = next((index + 1 for index, name in enumerate(names) if name == "b" and "a" in names[:index]), None)
        traces.append(Trace(names[:end], "goal" if end else "incomplete"))
    search = StatesSearch(problem_of(traces, ignores_empty_steps=True), Budget(Clock()))
    assert solved(search) == (NumberedRule(0, 0b01, 0, None, 1), NumberedRule(1, 0b10, 0, None, ACCEPT))


def test_merging_goes_on_alone_when_the_formula_is_too_large(monkeypatch):
    monkeypatch.setattr("rmlearn.learn.exact.solver.MAX_CLAUSES", 10)
    monkeypatch.setattr("rmlearn.learn.exact.states.search._TURN", 1)
    assert state_count(solved(StatesSearch(counting_problem(4), Budget(Clock())))) == 6


def test_a_dfa_needs_two_more_states():
    assert state_count(solved(StatesSearch(counting_problem(7), Budget(Clock())))) == 9


def test_the_limit_and_a_bound_from_outside_are_respected():
    search = StatesSearch(counting_problem(4), Budget(Clock()))
    while search.lower_bound < 6:
        assert search.step(6) is None
    assert (search.step(6), search.lower_bound) == (None, 6)
    search = StatesSearch(counting_problem(4), Budget(Clock()))
    search.lower_bound = 6
    assert state_count(search.step(7)) == 6


@pytest.mark.parametrize("method", [Merging, Solving])
def test_the_search_can_be_put_down_pickled_and_taken_up_again(method, monkeypatch):
    only(method, monkeypatch)
    search, candidate, pauses = StatesSearch(counting_problem(4), Budget(Clock())), None, 0
    while candidate is None:
        pauses += 1
        with search.budget.allowing(1.3**pauses):
            candidate = search.step(math.inf)
        if pauses % 3 == 0:
            search.release_solver()
            search = pickle.loads(pickle.dumps(search))
    assert pauses > 10
    assert state_count(candidate) == search.lower_bound == 6


@pytest.mark.parametrize("calls", [False, True])
@pytest.mark.parametrize("ignores_empty_steps", [False, True])
def test_rules_agree_with_every_entry(calls, ignores_empty_steps):
    rng = random.Random(0)
    labels = [rng.sample("abcdef", rng.randint(1, 4)) for _ in range(30)]
    problem = problem_of([Trace(labels, "goal")], calls, ignores_empty_steps)
    starts = {None: [True] * 31} | {callee.name: callee.starts_on for callee in problem.callees}
    masks = problem.sample.masks
    for _ in range(40):
        table = [
            {
                letter: Entry(rng.choice([c for c in starts if starts[c][letter]]), rng.choice([0, 1, ACCEPT, REJECT]))
                for letter in rng.sample(range(ignores_empty_steps, len(masks)), rng.randint(0, 12))
            }
            for _ in range(3)
        ]
        rules = RuleWriter(problem, Budget(Clock())).rules(table)
        for state, row in enumerate(table):
            own = [line for line in rules if line.source in (state, EVERYWHERE)]
            for letter, entry in (row | ({EMPTY: (None, state)} if ignores_empty_steps else {})).items():
                first = next((line for line in own if line.holds(masks[letter]) and starts[line.call][letter]), None)
                assert entry[:2] == ((first.call, first.target) if first and first.target != STAY else (None, state))


def test_rules_test_only_what_matters():
    labels = [[name, *noise] for name in "abl" for noise in ("", "x", "y", "xy")]
    problem = problem_of([Trace(labels, "goal")], ignores_empty_steps=True)
    letters = list(enumerate(problem.sample.alphabet))[1:]
    table = [
        {
            letter: Entry(None, REJECT if "l" in label else target if key in label else state)
            for letter, label in letters
        }
        for state, key, target in [(0, "a", 1), (1, "b", ACCEPT)]
    ]
    assert RuleWriter(problem, Budget(Clock())).rules(table) == (
        NumberedRule(EVERYWHERE, 0b100, 0, None, REJECT),
        NumberedRule(0, 0b001, 0, None, 1),
        NumberedRule(1, 0b010, 0, None, ACCEPT),
    )

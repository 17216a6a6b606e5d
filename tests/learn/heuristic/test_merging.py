"""State merging: languages and protocols, with and without wrong outcomes."""

import math
import pickle
import random
from functools import reduce

import numpy as np
import pytest
from support import library, record, sample_of, single_labels

import rmlearn
from rmlearn import Trace
from rmlearn.learn import tuning
from rmlearn.learn.budget import SECOND, Budget, Clock
from rmlearn.learn.curriculum import proposers
from rmlearn.learn.heuristic.merging import propose_by_merging
from rmlearn.learn.heuristic.merging.choosing import Choice
from rmlearn.learn.heuristic.merging.merger import Merger
from rmlearn.learn.heuristic.merging.proposing import likeliest_table
from rmlearn.learn.heuristic.merging.scores import endings, walks
from rmlearn.learn.heuristic.merging.search import improved
from rmlearn.learn.heuristic.merging.signs import signs_of
from rmlearn.learn.heuristic.merging.tree import Tree
from rmlearn.learn.heuristic.proposer import Request, best_proposal
from rmlearn.learn.hypothesis.candidates import state_count
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, STATES
from rmlearn.learn.hypothesis.problem import Problem

LETTERS = "abcdefghij"


@pytest.fixture(autouse=True)
def brief_searches(monkeypatch):
    """None of these machines is within a turn's reach, and none needs a long search."""
    monkeypatch.setattr(tuning, "WORK_FOR_MERGING", SECOND / 2)
    monkeypatch.setattr(tuning, "WORK_FOR_A_FOLD", SECOND / 50)
    monkeypatch.setattr(tuning, "TURN", SECOND / 50)


def closed(word, is_accepted):
    return Trace([*word, "end"], "goal" if is_accepted else "dead-end")


def random_words(count, states=20, flipped=0, seed=0):
    """Of one complete automaton."""
    rng = random.Random(0)
    moves = [{"a": (state + 1) % states, "b": rng.randrange(states)} for state in range(states)]
    accepting, rng = set(rng.sample(range(states), states // 2)), random.Random(seed)
    words = dict.fromkeys("".join(rng.choices("ab", k=rng.randint(1, 14))) for _ in range(count))
    ends = {word: reduce(lambda state, letter: moves[state][letter], word, 0) for word in words}
    return [closed(word, (end in accepting) != (rng.random() < flipped)) for word, end in ends.items()]


def protocol(states=15):
    rng = random.Random(1)
    targets = (((state + 1) % states, rng.randrange(states), rng.randrange(states)) for state in range(states))
    return [dict(zip(rng.sample(LETTERS, 3), each, strict=True)) for each in targets]


def sessions(count, seed=0, flipped=0):
    """Walks through the protocol, half of them with one letter changed. They may end in an even state."""
    rng, moves = random.Random(seed), protocol()
    for _ in range(count):
        state, word = 0, []
        while not word or state % 2 or rng.random() > 0.2:
            word.append(rng.choice(list(moves[state])))
            state = moves[state][word[-1]]
        if rng.random() < 0.5:
            word[rng.randrange(len(word))] = rng.choice(LETTERS)
        end = reduce(lambda state, letter: state if state is None else moves[state].get(letter), word, 0)
        yield closed(word, (end is not None and end % 2 == 0) != (rng.random() < flipped))


def logs(count, seed=0):
    """With no end marker: the first move that is not allowed is a dead end, and the last state is the goal."""
    rng, moves = random.Random(seed), protocol()
    for _ in range(count):
        state, word = 0, []
        while state not in (None, len(moves) - 1) and len(word) < 20:
            word.append(rng.choice(LETTERS if rng.random() < 0.08 else list(moves[state])))
            state = moves[state].get(word[-1])
        yield Trace(word, {None: "dead-end", len(moves) - 1: "goal"}.get(state, "incomplete"))


def errors(result, traces):
    return len(rmlearn.verify(result.library, traces, noise=0).mismatches)


def table_of(traces):
    with (budget := Budget(Clock())).allowing(SECOND / 2):
        return likeliest_table(Problem(sample_of(traces), (), False), 0, budget)


def test_a_complete_automaton_is_learned_from_its_outcomes():
    result = rmlearn.fit(random_words(1500))
    assert (len(result.tasks["task"].machine.states), errors(result, random_words(500, seed=1))) == (22, 0)
    assert result.tasks["task"].machine.fit.objective == "description"
    assert all(result.tasks["task"].ways[0].labels)


def test_a_protocol_is_learned_from_few_words_and_forbids_what_none_did():
    result = rmlearn.fit(sessions(400))
    assert (errors(result, sessions(500, seed=1)), errors(result, [closed(["unheard of"], False)])) == (0, 0)
    assert max(len(rule.when.present | rule.when.absent) for rule in result.tasks["task"].machine.fit.rules) == 1
    assert not [doubt for doubt in result.tasks["task"].machine.fit.doubts if "says incomplete" in doubt.explanation]


def test_a_table_from_too_few_words_comes_with_a_warning(monkeypatch):
    monkeypatch.setattr(tuning, "ACCURACY_THAT_IS_PLAIN", 0.99)
    with pytest.warns(rmlearn.InputWarning, match=r"too few .* only [89]\d% of the others right"):
        assert rmlearn.fit(sessions(130)).solved


def test_empty_steps_do_not_hide_a_protocol():
    def padded(traces):
        return [Trace([[], *trace.labels[:-1], [], trace.labels[-1]], trace.outcome) for trace in traces]

    assert errors(rmlearn.fit(padded(sessions(400)), diagnose=False), padded(sessions(300, seed=1))) == 0


def test_a_table_that_an_agent_might_have_made_is_taken_once_the_searches_for_rules_have_failed(monkeypatch):
    monkeypatch.setattr(Choice, "is_a_table", lambda *_: False)
    monkeypatch.setattr(tuning, "FIRST_ROUND", SECOND / 50)
    for name in ("IN_ROUNDS", "FOR_A_DESCRIPTION"):
        monkeypatch.setattr(proposers, name, [])
    assert errors(rmlearn.fit(random_words(1500), diagnose=False), random_words(500, seed=1)) == 0


def test_logs_with_no_end_marker_are_merged_too():
    assert errors(rmlearn.fit(logs(1000), diagnose=False), logs(500, seed=1)) == 0


def test_flipped_outcomes_are_set_aside():
    result = rmlearn.fit(random_words(3000, flipped=0.1), noise=0.2, diagnose=False)
    assert (len(result.tasks["task"].machine.states), errors(result, random_words(500, seed=1))) == (22, 0)


def test_a_word_that_is_wrongly_accepted_does_not_allow_its_moves():
    assert errors(rmlearn.fit(sessions(1000, flipped=0.05), noise=0.1, diagnose=False), sessions(500, seed=1)) < 10


def test_flipped_outcomes_are_named_if_no_noise_is_allowed():
    right, given = random_words(2000, flipped=0), random_words(2000, flipped=0.01)
    with pytest.warns(rmlearn.InputWarning, match="--noise"):
        task = rmlearn.fit(given).tasks["task"]
    assert (task.machine, task.refusal) == (None, "bloated")
    assert len(task.diagnosis.suspects) == sum(a.outcome != b.outcome for a, b in zip(right, given, strict=True))


def test_a_step_on_which_as_many_words_end_as_go_on_is_given_a_target():
    sample = sample_of([Trace(["a"], "goal"), Trace(["a", "b"], "dead-end")])
    merger = Merger(Tree(sample.words, len(sample.alphabet), budget := Budget(Clock())), endings, 0.1, budget)
    assert [merger.completed().is_right_on(word) for word in sample.words] == [False, True]


def test_random_outcomes_do_not_generalise():
    assert not table_of(random_words(300, flipped=0.5)).choice.generalises


def test_an_agents_task_with_an_end_marker_is_left_to_the_searches_for_rules():
    chain = library(task="u0 u1 a; u1 u2 b; u2 u3 c; u3 accept d")
    traces = [closed(t.labels, t.outcome == "goal") for t in record(chain, single_labels("abcde"), 400, 20)]
    assert signs_of(sample_of(traces)).is_a_language
    assert not table_of(traces).choice.is_a_table(has_empty_steps=False)


@pytest.mark.parametrize("account", [walks, endings])
def test_the_gains_of_many_merges_add_up_to_the_score_of_their_result(account):
    sample = sample_of(list(sessions(200)))
    merger = Merger(Tree(sample.words, len(sample.alphabet), budget := Budget(Clock())), account, 0, budget)
    automaton = merger.completed()
    assert merger.completed(automaton.targets).nats == pytest.approx(automaton.nats)


def test_the_search_mends_what_one_pass_gets_wrong():
    sample = sample_of(random_words(500))
    merger = Merger(Tree(sample.words, len(sample.alphabet), budget := Budget(Clock())), endings, 0, budget)
    first = merger.completed(luck=np.random.default_rng(0).gumbel(scale=10, size=100))
    assert len(first.targets) > len(improved(first, merger, np.random.default_rng(0)).targets) == 20


@pytest.mark.usefixtures("counted_time")
def test_a_time_limit_that_cuts_the_search_short_keeps_its_automaton():
    problem = Problem(sample_of(random_words(1500)), (), False)
    with (budget := Budget(Clock(0.2))).allowing(SECOND):
        table = likeliest_table(problem, 0, budget)
    assert state_count(table.candidate) == 22


def test_a_large_sample_is_merged_in_part_and_then_fitted_whole(monkeypatch):
    monkeypatch.setattr(tuning, "MOST_STEPS_FOR_MERGING", 1500)
    traces = list(sessions(1500))
    assert Problem(sample_of(traces), (), False).fits(table_of(traces).candidate, Budget(Clock()))


def test_the_proposer_serves_the_fewest_states():
    problem = Problem(sample_of(random_words(1500)), (), True)
    found = best_proposal(propose_by_merging, Request(problem, STATES, math.inf), SECOND, Clock())
    assert (problem.fits(found, Budget(Clock())), state_count(found)) == (True, 22)


def test_a_worker_can_go_on_from_a_table():
    table = table_of(traces := list(sessions(100)))
    problem, objective = Problem(sample_of(traces), (), False), DESCRIPTION._replace(measure=table.bits)
    request = pickle.loads(pickle.dumps(Request(problem, objective, math.inf, table.candidate, attempt=1)))
    found = best_proposal(propose_by_merging, request, SECOND / 10, Clock())
    assert problem.fits(found, Budget(Clock()))
    assert table.bits(found, problem) <= table.bits(table.candidate, problem)

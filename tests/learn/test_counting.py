"""`fit` finds counters by itself, where they make the description shorter."""

import random
from dataclasses import replace
from itertools import permutations, product
from unittest.mock import Mock

import counter_samples as samples
import numpy as np
import pytest

import rmlearn
from rmlearn import Trace
from rmlearn.cli.reports.fit_report import about_descriptions
from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.counting.found import Attempt
from rmlearn.learn.counting.signs import Sign, counts_matter
from rmlearn.learn.counting.spelling import spelt
from rmlearn.learn.curriculum import counting
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.candidates import STAY, NumberedRule
from rmlearn.learn.request import Request
from rmlearn.learn.run import run
from rmlearn.learn.schedule.workers import Job
from rmlearn.learn.search.lanes import Episode, Lanes
from rmlearn.learn.search.literals.counters import Counters, economies
from rmlearn.learn.search.literals.counters.economies import EVERY_STEP, NO_MAXIMUM, Change, Effect, economy
from rmlearn.learn.search.literals.counters.relatives import Relatives
from rmlearn.learn.search.literals.plain import Propositions
from rmlearn.learn.search.scores.endings import Endings
from rmlearn.learn.search.scores.endings.counting import Counting
from rmlearn.learn.search.vocabulary import Vocabulary
from rmlearn.model.leniency import STRICT


@pytest.fixture(autouse=True)
def little_polishing(monkeypatch):
    monkeypatch.setattr(tuning, "PATIENCE_WITH_COUNTERS_THAT_FIT", (1, 0.1 * tuning.SECOND))
    monkeypatch.setattr(tuning, "TURN", tuning.TURN / 20)


def episodes(world, events, count=200, length=30, seed=0, task=None):
    """Of an aimless agent. A dot is an empty step."""
    rng, pays, traces = random.Random(seed), world.machines[world.task()].has_own_rewards, []
    for _ in range(count):
        labels = [frozenset({rng.choice(events.split())} - {"."}) for _ in range(length)]
        run = samples.replayed(world, labels)
        rewards = [paid for paid, _ in run] if pays else None
        traces.append(Trace(labels[: len(run)], run[-1][1], rewards=rewards, task=task))
    return traces


def stock(**options):
    return episodes(samples.stock(), "bake sell .", **{"count": 60, **options})


def coins(edges="u0 accept bike&coin>=5"):
    return samples.counting(samples.library(task=edges), "work: coin+1; snack: coin-1")


def fitted(traces, **options):
    return rmlearn.fit(traces, diagnose=False, **options).library


def is_right(library, traces, **options):
    return rmlearn.verify(library, traces, **options).ok


def effects(library):
    return {(*sorted(each.when.present), *each.changes) for each in library.counters.effects}


@pytest.fixture(scope="module")
def bakery():
    return fitted(stock())


def test_a_stock_is_named_after_what_fills_it_and_has_no_maximum(bakery):
    assert bakery.counters.maxima == {"bake_count": None}
    assert effects(bakery) == {("bake", ("bake_count", 1)), ("sell", ("bake_count", -1))}
    assert is_right(bakery, [Trace(["bake"] * 300 + ["sell"] * 301, "incomplete", rewards=[0] * 300 + [1] * 300 + [0])])


def test_the_report_says_that_the_smallest_machine_would_have_no_counters(bakery):
    result = rmlearn.fit(stock(), start=bakery, diagnose=False)
    assert "For the smallest without counters" in next(about_descriptions(result, was_asked_for=False))


def test_amounts_and_prices_are_found():
    library = fitted(episodes(samples.savings(8), "wage wage tip snack rent bike", count=300))
    assert {(event, amount) for event, (_, amount) in effects(library)} == {
        *(("wage", 2), ("tip", 1), ("snack", -1), ("rent", -3))
    }
    assert rmlearn.to_text(library).count("bike & tip_or_wage_count >= 8") == 1


def test_what_a_step_adds_may_be_spent_on_that_step():
    library = fitted(samples.recorded(samples.stock()))
    assert [each.when.present for each in library.counters.effects] == [{"bake"}, {"sell"}]


def test_an_effect_may_need_several_propositions():
    world = samples.counting(samples.paying("u0 u0 pick&fruit>=3", [1]), "pick: fruit-3; sun&!rain: fruit+1")
    assert is_right(fitted(samples.recorded(world, count=100)), samples.recorded(world, seed=1))


def test_a_timer_counts_empty_steps():
    world = samples.counting(samples.library(task="u0 reject !dock&used>=9"), ": used+1; dock: used=0")
    with pytest.warns(rmlearn.InputWarning, match="no trace of 'task' reached a goal"):
        library = fitted(episodes(world, "dock a . . . . .", count=100))
    assert list(library.counters.maxima) == ["steps_since_dock"]
    assert is_right(library, episodes(world, "dock a . . . . .", seed=1))


def test_each_first_time_gets_a_flag_even_if_its_event_never_came_again():
    names, world = " ".join(f"a{n}" for n in range(11)), samples.first_times(12)
    library = fitted([*episodes(world, names, count=40), Trace(["a11"], "incomplete", rewards=[1])])
    assert library.counters.maxima == {f"had_a{n}": 1 for n in range(12)}
    assert is_right(library, episodes(world, f"{names} a11", seed=1))


def test_a_step_that_every_success_paid_for_is_required():
    """The world lets nobody try the pickaxe before there is a table, so no outcome shows that it is needed."""
    rng, traces = random.Random(0), []
    for _ in range(300):
        wood, has_table, steps, outcome = 0, False, [], "incomplete"
        while len(steps) < 25 and outcome == "incomplete":
            steps.append(step := rng.choice(["tree", "table", *["sword", "pickaxe"] * has_table]))
            if wood + (change := {"tree": 1, "table": -2}.get(step, -1)) >= 0:
                wood, has_table = wood + change, has_table or step == "table"
                outcome = "goal" if step == "pickaxe" else outcome
        traces.append(Trace(steps, outcome))
    library = fitted(traces)
    assert is_right(library, [Trace(["tree", "tree", "table", "tree", "pickaxe"], "goal")])
    assert is_right(library, [Trace([*before, "tree", "pickaxe"], "incomplete") for before in ([], ["table"])])


def test_a_long_run_of_one_event_becomes_a_counter():
    world = samples.counting(samples.library(task="u0 accept shop&coin>=12"), "coin: coin+1")
    library = fitted(episodes(world, "coin coin shop", length=22))
    assert len(library.machines["task"].states) == 2
    assert is_right(library, [Trace(["coin"] * 11 + ["shop", "coin", "shop"], "goal")])


def test_a_task_that_states_suit_gets_no_counter_and_shows_no_sign_of_one():
    edges = "u0 u1 a; u1 u2 b&!a; u1 u0 c&!a&!b; u2 accept c; u2 u0 a&!c"
    traces = episodes(samples.library(task=edges), "a b c d", length=20)
    assert not counts_matter(TaskData(traces, STRICT, Clock()).sample)
    assert not fitted(traces).counters


@pytest.mark.parametrize(
    ("sign", "tests_per_nat", "rivalry"),
    [(Sign.CLEAR, 1, set()), (Sign.CLEAR, 10**6, {"description"}), (Sign.FAINT, 1, {"description", "challenge"})],
)
def test_only_well_tested_counters_after_a_clear_sign_spare_the_annealer(
    sign, tests_per_nat, rivalry, monkeypatch, caplog
):
    """An agent that keeps to few ways lets counts stand in for states."""
    monkeypatch.setattr("rmlearn.learn.counting.signs.counts_matter", lambda *_: sign)
    monkeypatch.setattr("rmlearn.learn.curriculum.proposers.FOR_A_DESCRIPTION", [])
    monkeypatch.setattr(tuning, "TESTS_PER_NAT", tests_per_nat)
    with caplog.at_level("INFO", "rmlearn"):
        assert fitted(stock(length=60)).counters
    assert {each.stage for each in caplog.records} & {"description", "challenge"} == rivalry


@pytest.mark.parametrize("is_hopeful", [False, True])
def test_a_job_that_was_called_off_stays_so_whichever_search_ends_first(is_hopeful, monkeypatch):
    monkeypatch.setattr(counting, "may_count", lambda _: True)
    monkeypatch.setattr(counting, "_judged", lambda _, attempt: attempt.found)
    monkeypatch.setattr(counting, "has_convinced", lambda job, _: lambda: job.result == "convincing")
    monkeypatch.setattr("rmlearn.learn.counting.signs.counts_matter", lambda _: is_hopeful)
    task = Mock(rounds=0, **{"standing.is_solved": False, "hopes.for_counters": None})
    attempts = Attempt(None, False), Attempt(None, True), Attempt(Mock(is_convincing=True), False)
    for results in product(["convincing", "poor"], attempts, attempts):
        for order in permutations(range(3)):
            jobs = counting.among([first := Job("first", print, print), later := Job("later", print, print)], task)
            ending, called_off = [first, *(job for job in jobs if job.name == "counters")], []
            for number in order:
                ending[number].result = None if ending[number].is_needless() else results[number]
                called_off.append([bool(job.is_needless()) for job in (*ending, later)])
            assert all(list(each) == sorted(each) for each in zip(*called_off, strict=True)), (results, order)


def test_labels_that_all_differ_show_no_sign():
    """Work that grew with the square of their number would take hours."""
    rng, names = random.Random(0), [f"x{n}" for n in range(24)]
    traces = [Trace([rng.sample(names, 8) for _ in range(100)], rng.choice(["goal", "dead-end"])) for _ in range(300)]
    assert not counts_matter(TaskData(traces, STRICT, Clock()).sample)


@pytest.mark.parametrize("options", [{"flat": True}, {"minimize": "size"}])
def test_some_options_keep_to_states(options):
    world = samples.counting(samples.library(task="u0 accept shop&coin>=6"), "coin: coin+1")
    library = fitted(episodes(world, "coin coin shop", length=12), **options)
    assert not library.counters
    assert is_right(library, [Trace(["coin"] * 5 + ["shop", "coin", "shop"], "goal")])


def test_flat_unrolls_a_stock_as_far_as_the_traces_filled_it():
    library = fitted(traces := stock(), flat=True)
    assert not library.counters and len(library.machines["task"].states) > 8
    assert is_right(library, traces)


def test_wrong_outcomes_are_set_aside():
    traces = episodes(coins(), "work work snack bike", count=300, length=20)
    flipped = [replace(each, outcome="incomplete") for each in traces if each.outcome == "goal"][:3]
    library = fitted([*traces, *flipped], noise=0.02)
    assert library.counters and library.machines["task"].fit.set_aside == 3
    assert is_right(library, episodes(coins(), "work work snack bike", seed=1))


def test_what_is_fatal_comes_first():
    world = coins("u0 accept bike&coin>=5&!lava; u0 reject lava")
    library = fitted(episodes(world, "work work snack bike " * 8 + "lava", length=20), fatal="lava")
    assert library.counters
    assert is_right(library, [Trace([*["work"] * 5, ["bike", "lava"]], "dead-end")])


def test_logs_may_run_on_to_a_fixed_horizon():
    rng, events = random.Random(1), ["work", "work", "snack", "bike"]
    traces = episodes(coins(), " ".join(events), count=400, length=16)
    traces = [Trace([*each.labels, *rng.choices(events, k=16 - len(each.labels))], each.outcome) for each in traces]
    library = fitted(traces, fixed_horizon=True)
    assert library.counters
    assert is_right(library, episodes(coins(), " ".join(events), seed=1), fixed_horizon=False)


def test_a_start_that_fits_is_kept_without_a_search(bakery, monkeypatch):
    monkeypatch.setattr("rmlearn.learn.curriculum.counting._search", None)
    library = fitted(stock(seed=1), start=bakery)
    assert (library.counters, library.machines["task"].edges) == (bakery.counters, bakery.machines["task"].edges)


def test_a_start_that_fits_is_kept_with_a_holdout(bakery):
    assert fitted(stock(seed=1), start=bakery, holdout=0.2).counters == bakery.counters


@pytest.mark.parametrize("fits", [True, False])
def test_with_no_stage_run_a_start_is_kept_just_if_it_fits(bakery, fits):
    traces = stock(seed=1) if fits else [rmlearn.Trace(["sell", "bake"], "incomplete", rewards=[1.0, 0.0])]
    library = run(Request({"task": traces}, start=bakery, phases=())).result.library
    assert (list(library.machines), bool(library.counters)) == (["task"] * fits, fits)


def test_a_start_that_does_not_fit_is_learned_anew(bakery):
    world = samples.counting(samples.paying("u0 u0 sell&loaves>=1", [1]), "bake: loaves+2; sell: loaves-1")
    library = fitted(episodes(world, "bake sell sell .", count=60), start=bakery)
    assert effects(library) == {("bake", ("bake_count", 2)), ("sell", ("bake_count", -1))}


def test_a_library_keeps_its_counters_beside_new_ones_and_is_not_called(bakery):
    world = samples.counting(samples.paying("u0 u0 sell&loaves>=2", [1]), "bake: loaves+1; sell: loaves-2")
    traces = episodes(world, "bake bake sell .", count=60, task="pairs")
    with pytest.warns(
        rmlearn.InputWarning, match="'task' (is not called, as it has counters|has no accepting)"
    ) as warned:
        library = fitted(traces, library=bakery)
    assert len(warned) == 2
    assert list(library.counters.maxima) == ["bake_count", "bake_count-2"]
    assert is_right(rmlearn.from_json(rmlearn.to_json(library)), [*traces, *stock(task="task")])


def test_the_order_of_the_lines_changes_nothing(bakery):
    assert fitted(stock()[::-1]).counters == bakery.counters


def test_a_counter_that_only_passes_on_another_can_be_dropped():
    stock, question = Effect(1, changes=(Change(0, 1),)), Effect(0, (economies.Test(0, 3),))
    relay = Effect(EVERY_STEP, question.tests, (Change(1, 1),))
    roundabout = economy([Effect(0, (economies.Test(1, 1),)), stock, relay], {0: NO_MAXIMUM, 1: 1})
    assert economy([question, stock], {0: NO_MAXIMUM}) in Relatives(roundabout).smaller()


def test_any_economy_runs_in_the_search_as_it_does_in_the_model():
    rng, budget, labels = random.Random(0), Budget(Clock()), [[], ["a"], ["b"], ["c"], ["a", "b"], ["b", "c"]]
    traces = [Trace(rng.choices(labels, k=rng.randint(1, 40)), "incomplete") for _ in range(70)]
    data = TaskData(traces, STRICT, Clock())
    lanes = Lanes([Episode(data.word(trace), {}, (), {}) for trace in traces], data.sample)
    kind = Counters(lanes, range(3), True, budget)
    score = Endings(Counting(lanes, Vocabulary([Propositions(3, lanes), kind], 3), budget))
    for [(feature, _)] in rng.sample(kind.offers(0), 12):
        for _ in range(5):
            feature = rng.choice(kind.relatives(next(iter(kind.extensions(feature, [], rng)))))
            counters, [rule] = spelt((NumberedRule(0, score.vocabulary.bit(Counters, feature), 0, None, STAY),), score)
            holds = [rule.when.holds(label) for trace in traces for label in counters.labels(trace.labels)]
            assert (lanes.packed([np.array(holds)]) == kind.truths([feature])).all(), feature

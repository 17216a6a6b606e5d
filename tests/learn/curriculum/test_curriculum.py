import random
from dataclasses import replace

import pytest
from support import CRAFTING, crafting_world, equivalent, library, machine, record, single_labels, steps

import rmlearn
from rmlearn import Library, Trace
from rmlearn.learn.budget import Clock
from rmlearn.learn.curriculum.aims import Aim
from rmlearn.learn.curriculum.given import Given
from rmlearn.learn.curriculum.hierarchy import Hierarchy
from rmlearn.learn.curriculum.task import _difficulty, enrolled
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis import assembly
from rmlearn.learn.hypothesis.candidates import ACCEPT, NumberedRule
from rmlearn.learn.plans import SMALLEST
from rmlearn.learn.request import Request
from rmlearn.model.leniency import Leniency

AB, CD = "u0 u1 a; u1 accept b", "u0 u1 c; u1 accept d"
LABELS = single_labels("abcde")


def traces_of(world, *tasks, length=30):
    return [trace for task in tasks for trace in record(world, LABELS, task=task, length=length)]


def callees(result):
    return {name: machine.callees for name, machine in result.library.machines.items()}


def test_the_crafting_hierarchy_is_recovered_and_proved(crafting):
    truth = crafting_world()
    assert crafting.library.root == "raft"
    for name, task in crafting.tasks.items():
        assert task.machine.fit.proved
        assert task.machine.callees == truth.machines[name].callees
        assert equivalent(truth, crafting.library, single_labels(truth.propositions), name)


def test_callable_holds_all_that_a_task_calls_and_nothing_that_calls_it(crafting):
    for name, task in crafting.tasks.items():
        assert set(task.machine.callees) <= set(task.machine.fit.callable)
        assert name not in crafting.library.below(task.machine.fit.callable)


def test_the_order_of_the_traces_does_not_matter(crafting):
    traces = rmlearn.read_traces(CRAFTING)
    random.Random(0).shuffle(traces)
    assert rmlearn.to_json(rmlearn.fit(traces + traces[:50]).library) == rmlearn.to_json(crafting.library)


def test_a_solved_task_is_revisited_when_its_callee_arrives_late(monkeypatch):
    monkeypatch.setattr("rmlearn.learn.curriculum.task._difficulty", lambda sample: -_difficulty(sample))
    world = library(ab=AB, middle="u0 u1 true ab; u1 accept c", top="u0 u1 true middle; u1 accept d")
    result = rmlearn.fit(traces_of(world, "ab", "middle", "top"))
    assert callees(result) == {"ab": (), "middle": ("ab",), "top": ("middle",)}
    assert [(task.machine.fit.value, task.machine.fit.proved) for task in result.tasks.values()] == [
        (4, True), (3, True), (3, True),
    ]  # fmt: skip


def test_a_callee_that_only_some_goals_need_is_found():
    world = library(ab=AB, cd=CD, top="u0 u1 true ab; u0 u1 !a cd; u1 accept e")
    result = rmlearn.fit(traces_of(world, "ab", "cd", "top"))
    assert callees(result)["top"] == ("ab", "cd")
    assert result.tasks["top"].machine.fit.value == result.tasks["top"].lower_bound == 4


def test_twins_do_not_call_each_other():
    result = rmlearn.fit(traces_of(library(one=AB, two=AB), "one", "two"))
    assert sorted(task.machine.fit.value for task in result.tasks.values()) == [1, 4]


def test_a_callee_with_thin_data_is_not_called_where_it_would_misjudge():
    world = library(ab=AB, top="u0 u1 true ab; u1 accept c")
    result = rmlearn.fit([Trace(steps("a b"), "goal", "ab"), *traces_of(world, "top")])
    assert equivalent(world, result.library, LABELS, "top")
    assert result.tasks["top"].machine.fit.proved


def test_a_callee_may_heed_empty_steps():
    world = library(quick="u0 u1 a; u1 accept b; u1 u0 !a&!b", top="u0 u1 c; u1 u2 true quick; u2 accept d")
    result = rmlearn.fit(traces_of(world, "quick", "top", length=90))
    assert equivalent(world, result.library, LABELS, "top")
    assert (callees(result)["top"], result.tasks["top"].machine.fit.machine_class) == (("quick",), "all")


def test_flat_forbids_calls():
    result = rmlearn.fit(traces_of(library(ab=AB, top="u0 u1 true ab; u1 accept c"), "ab", "top"), flat=True)
    assert callees(result) == {"ab": (), "top": ()}
    assert (result.library.root, result.tasks["top"].machine.fit.callable) == (None, ())


def test_a_library_is_called_and_kept_whole():
    world = library(ab=AB, cd=CD, top="u0 u1 true ab; u1 accept e")
    result = rmlearn.fit(traces_of(world, "top"), library=library(ab=AB, cd=CD))
    assert (list(result.tasks), result.library.root, callees(result)["top"]) == (["top"], "top", ("ab",))
    assert result.library.machines["cd"] == world.machines["cd"]


def test_a_library_machine_that_pays_its_own_rewards_is_called_and_pays_nothing():
    given = Library({"ab": replace(machine(AB), idle_reward=-1)})
    result = rmlearn.fit(traces_of(library(top=AB), "top"), library=given)
    assert callees(result)["top"] == ("ab",) and equivalent(library(top=AB), result.library, LABELS, "top")


def test_relearning_a_library_task_leaves_its_callers_as_they_were():
    given = library(part=AB, top="u0 u1 true part; u1 accept e")
    result = rmlearn.fit(traces_of(library(part=CD), "part"), library=given)
    assert callees(result) == {"part": (), "part (library)": (), "top": ("part (library)",)}
    assert equivalent(given, result.library, LABELS, "top")
    assert equivalent(library(part=CD), result.library, LABELS, "part")


def test_a_machine_that_fails_verification_is_never_returned(monkeypatch):
    monkeypatch.setattr(assembly, "assemble", lambda *_: machine("u0 accept a"))
    with pytest.raises(rmlearn.InternalError, match="fails verification"):
        rmlearn.fit(traces_of(library(ab=AB), "ab"))


def test_a_callee_is_not_shrunk_against_the_traces_of_its_callers():
    # "b" alone explains the few traces of "part" in less, but "top" shows that "a" matters.
    world = library(part=AB, top="u0 u1 true part; u1 accept c")
    words = {"a b": "goal", "c a c b": "goal", "a a - b": "goal", "a c": "incomplete"}
    traces = {"part": [Trace(steps(word), outcome) for word, outcome in words.items()], "top": traces_of(world, "top")}
    task_data = {name: TaskData(group, Leniency(), Clock()) for name, group in traces.items()}
    hierarchy, request = Hierarchy(Given(Library({}), frozenset(), {})), Request(traces)
    part, top = tasks = enrolled(task_data, Aim(), hierarchy, request)
    assert part.take((NumberedRule(0, 1, 0, None, 1), NumberedRule(1, 2, 0, None, ACCEPT)))
    top.catch_up()
    assert top.take((NumberedRule(0, 0, 0, "part", 1), NumberedRule(1, 4, 0, None, ACCEPT)))
    request.follow(SMALLEST, tasks)
    assert equivalent(world, Library(hierarchy.machines()), LABELS, "top")
    assert (hierarchy.machines()["part"].fit.value, hierarchy.machines()["part"].fit.lower_bound) == (4, 2)


def test_a_dead_end_that_comes_from_a_callee_needs_no_state():
    traces = [Trace(steps("a,b"), "incomplete"), Trace(steps("a b"), "dead-end"), Trace(steps("a z"), "incomplete")]
    with pytest.warns(rmlearn.InputWarning):
        result = rmlearn.fit(traces, library=library(c="u0 u1 a; u1 reject b; u1 accept z&!b"), minimize="states")
    assert (result.tasks["task"].machine.fit.value, result.tasks["task"].lower_bound) == (1, 1)


def test_fewest_states_works_with_calls():
    world = library(ab=AB, top="u0 u1 true ab; u1 u2 true ab; u2 accept c")
    result = rmlearn.fit(traces_of(world, "ab", "top"), minimize="states")
    assert [(task.machine.fit.value, task.machine.fit.proved) for task in result.tasks.values()] == [
        (3, True),
        (4, True),
    ]
    assert equivalent(world, result.library, LABELS, "top")


@pytest.mark.parametrize(
    ("given", "reason"),
    [("u0 u1 a", "no accepting state"), ("u0 u1 A; u1 accept b", "tests 'A', which the traces spell 'a'")],
)
def test_a_library_machine_that_is_of_no_use_is_pointed_out(given, reason):
    with pytest.warns(rmlearn.InputWarning, match=reason):
        rmlearn.fit(traces_of(library(top=AB), "top"), library=library(part=given))


def test_a_guard_too_long_to_write_is_given_up():
    pairs = library(pairs="u0 accept " + "|".join(f"x{n}&y{n}" for n in range(14)))
    rules = [rmlearn.Rule("u0", rmlearn.Term(), "u1", "pairs"), rmlearn.Rule("u0", rmlearn.Term(), "accept")]
    with pytest.raises(rmlearn.InputError, match="more than 1024 conjunctions"):
        assembly.assemble(rules, pairs.starts)

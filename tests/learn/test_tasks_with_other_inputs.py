"""Each task of a run may have parameters and readings of its own."""

from itertools import product

import pytest

import rmlearn
from rmlearn import Trace


def episodes(task, stages, events, params=None):
    """All of up to four steps. The stages in order are the goal, and a hit on u is a dead end."""
    for steps in (word for length in range(1, 5) for word in product(events, repeat=length)):
        done, outcome = 0, "incomplete"
        for event in steps:
            if outcome != "incomplete":
                break
            done += event == stages[done]
            outcome = "dead-end" if event == "hit(u)" else "goal" if done == len(stages) else outcome
        else:
            yield Trace([[event] for event in steps], outcome, task, params=params)


@pytest.mark.parametrize("is_given", [False, True])
def test_a_task_calls_no_machine_that_needs_a_parameter_it_lacks(is_given):
    part = list(episodes("part", "ab", ["a", "b", "hit(u)", "hit(v)"], {"p": "u"}))
    whole = list(episodes("whole", "abc", "abc"))
    options = {"relational": True, "jobs": 1, "diagnose": False}
    given = rmlearn.fit(part, **options).library if is_given else None
    library = rmlearn.fit(whole if is_given else part + whole, library=given, **options).library
    assert "hit($p)" in library.tested_by(["part"])
    assert not library.machines["whole"].callees and rmlearn.verify(library, whole).ok


def test_what_is_fatal_must_be_readable_in_every_task():
    traces = [*episodes("part", "a", ["a", "hit(u)"], {"p": "u"}), *episodes("whole", "ab", "ab")]
    with pytest.raises(rmlearn.InputError, match="lacks a parameter or reading that --fatal"):
        rmlearn.fit(traces, relational=True, fatal="hit($p)")

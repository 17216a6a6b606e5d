"""Learning with definitions over relations."""

import random
from itertools import product

import numpy as np
import pytest

import rmlearn
from rmlearn import Trace
from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.labelling.chooser import Chooser
from rmlearn.learn.request import Request
from rmlearn.learn.search.lanes import Episode, Lanes
from rmlearn.learn.search.literals.relations import Relations
from rmlearn.learn.search.literals.relations.prices import NATS, price_of
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.definitions.relations import Conjunction
from rmlearn.model.leniency import Leniency
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.rereading import reread

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")

COLD_LOAD = "some X Y: load(X,Y) & cold(X) & cold(Y)"


def episodes(stages, count=120, seed=0, is_fatal=lambda *_: False, task="task"):
    """A random agent among four objects. A stage is a test of an event, the cold objects and the parameter."""
    rng = random.Random(seed)
    objects = [f"o{seed}-{number}" for number in range(4)]
    for _ in range(count):
        cold, mine = set(rng.sample(objects, 2)), rng.choice(objects)
        steps, done, outcome = [], 0, "incomplete"
        while len(steps) < 30 and outcome == "incomplete":
            x, y = rng.choices(objects, k=2)
            event = rng.choice([("load", x, y), ("scan", x), ("bell",)])
            steps.append([f"{event[0]}({','.join(event[1:])})".removesuffix("()"), *(f"cold({each})" for each in cold)])
            done += stages[done](event, cold, mine)
            outcome = "dead-end" if is_fatal(event, cold, mine) else "goal" if done == len(stages) else outcome
        yield Trace(steps, outcome, task, params={"mine": mine})


def cold_load(event, cold, _):
    return event[0] == "load" and cold.issuperset(event[1:])


def warm_scan(event, cold, _):
    return event[0] == "scan" and event[1] not in cold


def loads_mine_cold(event, cold, mine):
    return event[0] == "load" and event[1] in cold and event[2] == mine


def bell(event, *_):
    return event == ("bell",)


def learned(traces, **options):
    return rmlearn.fit(traces, relational=True, jobs=1, diagnose=False, **options).library


def chosen(traces, **options):
    raw = list(reread(traces, ReadingOptions.given(relational=True)))
    chooser = Chooser(Request({"task": raw}, **options), {})
    chooser.search("task", Budget(Clock()))
    return [each.name for each in chooser.choice().definitions]


def test_every_candidate_holds_where_its_definition_does():
    """Among them are unrelated pairs, constants, repeated variables, three places, and traces of several blocks."""
    rng, objects = random.Random(0), "abc"
    facts = [
        f"{name}({','.join(each)})"
        for name, n in (("p", 1), ("q", 1), ("r", 2), ("s", 3))
        for each in product(objects, repeat=n)
    ]
    traces = [
        Trace([rng.sample(facts[:15], 5) + rng.sample(facts[15:], 2) for _ in range(steps)], "goal", params={"k": k})
        for steps, k in ((70, "a"), (9, "b"))
    ]
    traces = list(reread(traces, ReadingOptions.given(relational=True)))
    data = TaskData([trace.with_labels(trace.labels) for trace in traces], Leniency(noise=0.49), Clock())
    lanes = Lanes([Episode.of(*each) for each in zip(traces, map(data.word, data.traces), strict=True)], data.sample)
    relations = Relations(lanes, [], Budget(Clock()))
    listed = [atoms for reach in (0, 1) for [(atoms, _)] in relations.offers(reach)[::2]]
    pairs = relations.relatives(Conjunction.parse("some X Y: p(X) & q(Y)").atoms)
    features = [*rng.sample(listed, 120), *pairs[:5], *relations.relatives(listed[-1])[:20]]
    for atoms, truth in zip(features, relations.truths(features).T, strict=True):
        labeller = Labeller({"it": (definition := relations.definition(atoms))})
        expected = np.array(["it" in label for trace in traces for label in labeller.labels(trace)])
        assert truth.tolist() == lanes.packed([expected])[:, 0].tolist(), definition.name
        assert relations.price(atoms) == NATS * price_of(definition.atoms), definition.name


def test_definitions_are_found_in_the_first_and_middle_states_and_hold_for_new_objects():
    stages = [cold_load, warm_scan, bell]
    library = learned(episodes(stages, is_fatal=loads_mine_cold))
    assert set(library.definitions) == {COLD_LOAD, "some X: scan(X) & !cold(X)", "some X: load(X,$mine) & cold(X)"}
    assert not rmlearn.verify(library, episodes(stages, seed=1, is_fatal=loads_mine_cold)).mismatches


def test_a_description_beats_a_list_of_objects_and_a_constant_stays_where_it_matters():
    rng, traces = random.Random(0), []
    for _ in range(60):
        visits = rng.choices("abcd", k=8)
        first = next((step for step, each in enumerate(visits) if each in "ab"), 8)
        end = next((step for step in range(first + 1, 8) if visits[step] == "c"), None)
        steps = [[f"at({each})", "yellow(a)", "yellow(b)"] for each in visits[: end and end + 1]]
        traces.append(Trace(steps, "goal" if end else "incomplete"))
    assert set(learned(traces).definitions) == {"some X: at(X) & yellow(X)", "at(c)"}


def test_successes_alone_show_a_stage_that_no_outcome_calls_for():
    rng, traces = random.Random(0), []
    for _ in range(40):
        first, second, *others = rng.sample("abcdef", 6)
        doors = [*rng.choices(others, k=rng.randrange(3)), first, *rng.choices(others, k=rng.randrange(3)), second]
        traces.append(Trace([[f"open({each})"] for each in doors], "goal", params={"first": first, "second": second}))
    assert set(learned(traces).definitions) == {"open($first)", "open($second)"}
    time_outs = [Trace(trace.labels[:-1], "incomplete", params=trace.params) for trace in traces[:15]]
    assert {"open($first)", "open($second)"} <= set(chosen(traces + time_outs))


def test_an_expert_shows_what_is_asked_by_the_objects_that_it_passes_by():
    rng, traces = random.Random(0), []
    for _ in range(40):
        cold = rng.sample("abcdef", 3)
        events = [[]] * rng.randrange(6) + [[f"scan({cold[0]})"], [], ["bell"]]
        traces.append(Trace([[*event, *(f"cold({each})" for each in cold)] for event in events], "goal"))
    assert chosen(traces) == ["some X: scan(X) & cold(X)"]


def test_wrong_outcomes_are_set_aside_and_get_no_definition():
    traces = list(episodes([cold_load, bell]))
    for number in [n for n, trace in enumerate(traces) if trace.outcome == "goal"][:3]:
        traces[number] = Trace(traces[number].labels, "incomplete", params=traces[number].params)
    assert set(chosen(traces, leniency=Leniency(noise=0.05))) == {COLD_LOAD}


def test_episodes_may_run_on_past_their_end():
    traces = [
        Trace(trace.labels + trace.labels[:4] * (trace.outcome == "goal"), trace.outcome, params=trace.params)
        for trace in episodes([cold_load, bell])
    ]
    assert set(learned(traces, fixed_horizon=True).definitions) == {COLD_LOAD}


def test_a_definition_may_show_only_in_the_rewards():
    def paid(trace):
        return [
            -5 if any(f"scan({x[5:-1]})" in step for x in step if x.startswith("cold")) else -1 for step in trace.labels
        ]

    traces = [Trace(trace.labels, trace.outcome, rewards=paid(trace)) for trace in episodes([bell])]
    assert set(learned(traces).definitions) == {"some X: scan(X) & cold(X)"}


def test_episodes_beyond_the_sample_are_added_once_they_are_misjudged(monkeypatch):
    monkeypatch.setattr(tuning, "EPISODES_TO_START_WITH", 4)
    assert chosen(episodes([cold_load, bell])) == [COLD_LOAD]


def test_tasks_may_differ_in_their_parameters():
    plain = (Trace(trace.labels, trace.outcome, "plain") for trace in episodes([cold_load, bell]))
    library = learned([*episodes([loads_mine_cold], task="mine"), *plain])
    assert set(library.definitions) == {COLD_LOAD, "some X: load(X,$mine) & cold(X)"}


@pytest.mark.parametrize("steps", [[], [[]], [["at(a)"]]])
def test_a_task_in_which_nothing_ends_needs_no_definition(steps):
    assert not learned([Trace(steps, "incomplete"), Trace([["at(b)"]], "incomplete")]).definitions

"""The order of a file's lines changes no byte of the machine file, whatever the steps hold."""

import json
import random

import pytest

import rmlearn
from rmlearn import Trace

NAMES = "a", "b", "c"


def labels(rng, event):
    return [name for name in NAMES if rng.random() < (0.9 if name == event else 0.03)]


def probabilities(rng, event):
    seen = labels(rng, event)
    return {name: 0.9 if name in seen else 0.03 for name in NAMES}


def facts(rng, event):
    thing = rng.choice("pqrs")
    return [f"touch({thing})", f"{event}({thing})", *[f"big({thing})"] * (event == "a")] if event else []


def readings(rng, event):
    """The first reading tells no two traces apart."""
    return {"altitude": 2.5, "heat": rng.uniform(80, 99) if event == "a" else rng.uniform(0, 70), "b": event == "b"}


def episodes(step, count):
    """First a, then b."""
    rng, traces = random.Random(0), []
    for _ in range(count):
        events = []
        while len(events) < 8 and not ("a" in events and events[-1] == "b"):
            events.append(rng.choice([*NAMES, "", ""]))
        is_goal = "a" in events and events[-1] == "b"
        traces.append(Trace([step(rng, event) for event in events], "goal" if is_goal else "incomplete"))
    return traces


@pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")
@pytest.mark.parametrize(
    ("step", "options"),
    [
        (labels, {"label_noise": True}),
        (probabilities, {"probabilities": True}),
        (facts, {"relational": True}),
        (readings, {"readings": "*"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_any_order_gives_the_same_bytes_and_the_same_held_out_figures(step, options):
    def outputs(traces):
        result = rmlearn.fit(traces, holdout=0.2, jobs=1, **options)
        task = result.tasks["task"]
        scores = [each.log_likelihood for each in (task.likelihood, task.holdout.likelihood) if each]
        return rmlearn.to_json(result.library), json.dumps([task.holdout.fitting, scores], sort_keys=True)

    traces = episodes(step, 130)
    assert outputs(traces) == outputs(random.Random(1).sample(traces, len(traces)))

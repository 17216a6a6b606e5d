"""A simulator as the judge of `fit --ask`. It needs nothing from rmlearn.

    python examples/airlock.py --record 20 > airlock.jsonl
    rmlearn fit airlock.jsonl --ask "python examples/airlock.py" --answers airlock.answers.jsonl

An astronaut goes outside. The recorded one always does everything in the same order, and always makes a radio call, so
the recordings cannot show which steps are needed, nor what a mistake would do.
"""

import json
import random
import sys

ROUTINE = ["suit", "radio", "seal", "pump", "hatch"]


class Airlock:
    def __init__(self):
        self.is_suited = self.is_sealed = self.is_empty = False

    def step(self, event):
        """The outcome so far."""
        self.is_suited |= event == "suit"
        self.is_sealed |= event == "seal"
        self.is_empty |= event == "pump" and self.is_sealed
        if self.is_empty and not self.is_suited:
            return "dead-end"
        return "goal" if event == "hatch" and self.is_empty else "incomplete"


def play(steps):
    """The trace line, which stops where the episode ends. None if the astronaut cannot do that."""
    airlock, played, outcome = Airlock(), [], "incomplete"
    for events in steps:
        if len(events) > 1:
            return None
        played.append(events)
        if (outcome := airlock.step(events[0] if events else None)) != "incomplete":
            break
    return {"task": "airlock", "outcome": outcome, "trace": played}


def recording(rng):
    """The routine, with pauses, and now and then cut short."""
    steps = [step for event in ROUTINE for step in [[]] * rng.randrange(3) + [[event]]]
    return play(steps[: rng.randint(3, 25)])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--record"]:
        for seed in range(int(sys.argv[2])):
            print(json.dumps(recording(random.Random(seed))))
    else:
        for question in sys.stdin:
            print(json.dumps(play(json.loads(question)["trace"])), flush=True)

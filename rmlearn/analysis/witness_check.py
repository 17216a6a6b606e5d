"""Checking a witness by replay: of its experiments on the machine, and of the traces on its experiments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rmlearn.analysis.observations import Observations, as_read_by, differ, goes_on, told_apart
from rmlearn.model.leniency import Leniency
from rmlearn.model.traces import Outcome, Trace
from rmlearn.model.witness import Experiment, Observation, Witness


@dataclass(frozen=True)
class WitnessCheck:
    witness: Witness
    fault: str | None = None
    """Why it proves nothing."""
    is_backed: bool = False
    """The traces that were given show all that it needs, so the record of its experiments need not be trusted."""


def check_witness(
    witness: Witness,
    leniency: Leniency,
    misjudges: Callable[[Trace], object],
    fitting: Sequence[Trace],
    misjudged: Sequence[Trace],
) -> WitnessCheck:
    """The machine must fit the experiments, so only a trace that it misjudges can contradict one."""
    episodes = list(map(witness.episode, witness.experiments))
    for number, episode in enumerate(episodes):
        if misjudges(episode):
            return WitnessCheck(witness, f"the machine does not fit experiment {number}")
    if fault := gap_in(witness, leniency):
        return WitnessCheck(witness, fault)
    recorded = Observations(episodes, leniency, witness.machine_class)
    for trace in misjudged:
        read = as_read_by(witness.machine_class, trace)
        seen = recorded.of((), read.labels)
        if seen and differ(Observation(len(read.labels), read.outcome, read.rewards), seen, leniency):
            return WitnessCheck(witness, f"{trace.origin} contradicts one of its experiments")
    shown = Observations(fitting, leniency, witness.machine_class)
    again = tuple(
        Experiment(prefix, continuation, found)
        for prefix, continuation, seen in witness.experiments
        if (found := shown.of(witness.prefixes[prefix], witness.continuations[continuation][: seen.steps]))
    )
    return WitnessCheck(witness, is_backed=gap_in(replace(witness, experiments=again), leniency) is None)


def gap_in(witness: Witness, leniency: Leniency) -> str | None:
    """What keeps its experiments from proving its number of states."""
    count, experiments = len(witness.prefixes), witness.experiments
    going_on = {prefix for prefix, _, seen in experiments if goes_on(seen, leniency)}
    for prefix, apart in enumerate(told_apart(count, experiments, leniency)):
        if witness.prefixes[prefix] and prefix not in going_on:
            return f"no experiment shows that an episode goes on after prefix {prefix}"
        if alike := ((1 << count) - 1) & ~apart & ~(1 << prefix):
            return f"no experiment tells prefix {prefix} from prefix {alike.bit_length() - 1}"
    if (shown := count + len(endings(experiments))) != witness.states:
        return f"it claims {witness.states} states, and shows {shown}"
    return None


def endings(experiments: Sequence[Experiment]) -> set[Outcome]:
    """Each takes a final state."""
    return {seen.outcome for _, _, seen in experiments} - {Outcome.INCOMPLETE}

"""Whether lines that a small machine misjudges are to blame, or show behaviour that is rare but real."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rmlearn.analysis.verify import Mismatch
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, SIZE
from rmlearn.learn.invention.judging import as_a_call, parts_of
from rmlearn.model.library import Library
from rmlearn.model.traces import Outcome, Trace

_FEW_ERRORS, _SHARE_THAT_IS_A_HANDFUL = 3, 0.02
"""So few slips may well all look alike."""
_SHARE_THAT_IS_ONE_WAY = 0.9
"""Random slips are spread over at least two ways of being wrong."""
_CHANCE_OF_A_PATTERN = 1e-3
"""Slips befall traces whatever they hold. Errors that go with a proposition this closely have a cause."""
_SHARE_THAT_IS_RARE = 0.02
"""Of the other traces. A proposition that no more of them have would explain a line by itself."""
_STATES_OF_A_ROUTE, _SIZE_OF_A_ROUTE = 2, 6
"""Another way to the goal, of three steps. What takes no more may well be one."""
_SIZE_PER_LINE, _SIZE_PER_LINE_THAT_AGREES = 4, 15
"""Each slip needs rules of its own, whereas lines that show one behaviour share theirs."""


class Bulk(NamedTuple):
    """Of a task's machine, with those that were invented for it."""

    size: int
    states: int

    @classmethod
    def of(cls, library: Library, task: str) -> Bulk:
        machines = [library.machines[name] for name in (task, *parts_of(library, task))]
        size = sum(rule.size for machine in machines for rule in rules_of(machine, library.starts))
        return cls(size, sum(len({*each.states} - {each.accepting, each.rejecting}) for each in machines))


def were_mislabelled(mismatches: Sequence[Mismatch]) -> bool:
    """A machine that is too simple would end at any step of an incomplete trace, and not just at the last."""
    only_at_the_end = all(mismatch.step == mismatch.steps for mismatch in mismatches)
    return only_at_the_end and any(mismatch.expected is Outcome.INCOMPLETE for mismatch in mismatches)


def could_be_slips(traces: Sequence[Trace], mismatches: Sequence[Mismatch]) -> bool:
    """Whether the traces that a machine misjudges look like mistakes in the log, and not like a machine too small."""
    wrong = {mismatch.origin: mismatch for mismatch in mismatches}
    suspects = [trace for trace in traces if trace.origin in wrong]
    others = [trace for trace in traces if trace.origin not in wrong]
    if any(trace.asked for trace in suspects):
        return False
    if len(mismatches) <= _FEW_ERRORS:
        return not _all_hold_something_rare(suspects, others)
    copies, agreeing = Counter((t.labels, t.outcome) for t in suspects), {trace.labels for trace in others}
    if any(count > _FEW_ERRORS and labels not in agreeing for (labels, _), count in copies.items()):
        return False
    of_outcomes = [mismatch for mismatch in mismatches if isinstance(mismatch.expected, Outcome)]
    paid = {reward for trace in others for reward in trace.rewards or ()}
    if sum(mismatch.expected in paid for mismatch in mismatches) > _FEW_ERRORS:
        return False  # A usual amount on an unusual step is what a machine with too few states gets wrong.
    if len(of_outcomes) <= _FEW_ERRORS:
        return True
    by_the_machine = [(wrong[t.origin].found if t.origin in wrong else t.outcome, t) for t in traces]
    groups = ([trace for found, trace in by_the_machine if found is outcome] for outcome in Outcome)
    return _are_spread_like_slips(traces, of_outcomes) and not any(_follow_a_pattern(each, wrong) for each in groups)


def _all_hold_something_rare(suspects: Sequence[Trace], others: Sequence[Trace]) -> bool:
    holding = Counter(name for trace in others for name in _names_in(trace))
    usual = {name for name, count in holding.items() if count > _SHARE_THAT_IS_RARE * len(others)}
    # Where hundreds of propositions come and go, every trace has a rare one.
    is_telling = sum(not _names_in(trace) <= usual for trace in others) <= 5 * _SHARE_THAT_IS_RARE * len(others)
    return is_telling and bool(suspects) and all(not _names_in(trace) <= usual for trace in suspects)


def _names_in(trace: Trace) -> frozenset[str]:
    return frozenset[str]().union(*set(trace.labels))


def _are_spread_like_slips(traces: Sequence[Trace], mismatches: Sequence[Mismatch]) -> bool:
    """Mistakes go both ways, and seldom make an episode run past its end. Where they are many, some make an episode
    that ended incomplete. And a machine that is right does far better than always naming the commonest outcome.
    """
    outcomes, count = Counter(trace.outcome for trace in traces), len(mismatches)
    at_the_end = [mismatch for mismatch in mismatches if mismatch.step == mismatch.steps]
    if 4 * (count - len(at_the_end)) > count or 2 * count > len(traces) - max(outcomes.values()):
        return False
    is_cut_off = any(mismatch.expected is Outcome.INCOMPLETE for mismatch in at_the_end)
    if count <= _SHARE_THAT_IS_A_HANDFUL * len(traces) and len(at_the_end) == count and not agree(mismatches):
        return True
    ways = Counter((mismatch.expected, mismatch.found) for mismatch in mismatches)
    return max(ways.values()) <= _SHARE_THAT_IS_ONE_WAY * count and (is_cut_off or not outcomes[Outcome.INCOMPLETE])


def had_a_reason_to_go_on(mismatches: Sequence[Mismatch]) -> bool:
    """Whether half of them outlast the machine's end. A wrong outcome shows only at the last step."""
    return 2 * sum(m.step < m.steps and isinstance(m.expected, Outcome) for m in mismatches) >= len(mismatches)


def are_plainly_slips(mismatches: Sequence[Mismatch]) -> bool:
    """Fewer lines could be rare but real behaviour, unless each gives itself away."""
    is_many = len(mismatches) >= _FEW_ERRORS and were_mislabelled(mismatches)
    return is_many or (bool(mismatches) and all(map(_is_plainly_a_slip, mismatches)))


def agree(mismatches: Sequence[Mismatch]) -> bool:
    """Whether several lines end alike, and so bear each other out."""
    return len(mismatches) > 1 and len(_endings(mismatches)) == 1


def _endings(mismatches: Iterable[Mismatch]) -> set[object]:
    """An ending that a machine foresees, or one on an empty step, is unlike any other."""
    return {each.origin if _is_plainly_a_slip(each) else (each.expected, each.label) for each in mismatches}


def _is_plainly_a_slip(mismatch: Mismatch) -> bool:
    """It stops just as the machine ends, yet says that it has not ended. Or nothing happens, and it ends."""
    is_unprompted = mismatch.found is Outcome.INCOMPLETE and not mismatch.label
    return mismatch.step == mismatch.steps and (mismatch.expected is Outcome.INCOMPLETE or is_unprompted)


def _follow_a_pattern(alike: Sequence[Trace], wrong: Iterable[object]) -> bool:
    """Whether some proposition, or some last step, goes with the errors, among traces that the machine judges alike."""
    wrong = set(wrong)
    errors = [trace for trace in alike if trace.origin in wrong]
    holding, erring = (Counter(it for t in each for it in (*_names_in(t), t.labels[-1:])) for each in (alike, errors))
    count, total = len(errors), len(alike)

    def surprise(hits: int, share: float) -> float:
        """Chernoff's bound on so many hits, in nats."""
        return sum(n * math.log(n / count / p) for n, p in ((hits, share), (count - hits, 1 - share)) if n)

    least = math.log(max(1, len(holding)) / _CHANCE_OF_A_PATTERN)
    return any(surprise(erring[name], holders / total) > least for name, holders in holding.items())


def is_simpler(small: Library, whole: Library, task: str, sample: Sample, set_aside: int) -> bool:
    """Even at the price of the lines that it sets aside. Steps that the agent is seen to heed are no bloat."""
    from rmlearn.learn.hypothesis.description.length import description_of, machine_bits

    def bits(library: Library) -> float:
        description = description_of(sample)
        agent = description.agent(*as_a_call(library, task, sample))
        return machine_bits(Bulk.of(library, task).size, description.propositions) + agent.bits

    is_smaller = Bulk.of(small, task).size + SIZE.price * (set_aside + 1) <= Bulk.of(whole, task).size
    return is_smaller and bits(small) + DESCRIPTION.price * set_aside < bits(whole)


def is_bloat(small: Bulk, whole: Bulk, mismatches: Sequence[Mismatch]) -> bool:
    """Whether a machine spends more on these lines than another route, or another way to fail, would take."""
    size, states, lines = whole.size - small.size, whole.states - small.states, len(mismatches)
    if states < 1 or size < _SIZE_PER_LINE * lines:
        return False
    if any(map(_is_plainly_a_slip, mismatches)) and all(each.step == each.steps for each in mismatches):
        return True
    if agree(mismatches) and size < _SIZE_PER_LINE_THAT_AGREES * lines:
        return False
    return states > _STATES_OF_A_ROUTE and size > _SIZE_OF_A_ROUTE

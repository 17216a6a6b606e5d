"""Signs in the traces that tell a fault in the logs from a machine that is merely too simple."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rmlearn.analysis.verify import Mismatch
from rmlearn.learn.data.random_ends import end_at_random
from rmlearn.learn.data.task_data import TaskData
from rmlearn.model.traces import Outcome, Trace

_LEAST_OTHER_OUTCOMES, _LEAST_PRIZES = 5, 6
"""With fewer, each sign would often show by chance."""


def seem_to_run_on(traces: Sequence[Trace], early_ends: Sequence[Mismatch]) -> bool:
    """Given where a machine ends before its traces do. Only traces of other outcomes could have refuted it."""
    with_a_tail = {mismatch.origin for mismatch in early_ends if mismatch.steps - mismatch.step >= 2}
    others = len(traces) - max(Counter(trace.outcome for trace in traces).values())
    those = [trace for trace in traces if trace.origin in with_a_tail]
    return others >= _LEAST_OTHER_OUTCOMES and (end_at_random(those) or end_at_random(traces))


def only_the_prize_varies(data: TaskData) -> bool:
    """As in MiniGrid, which pays less for a later goal."""
    words, levels, group = data.sample.words, data.sample.levels, data.sample.levels.group_of_each()
    prizes = {group[word.rewards[-1]] for word in words if word.rewards and word.outcome is Outcome.GOAL}
    return len(prizes) >= _LEAST_PRIZES and levels.are_alike(level for word in words for level in word.rewards[:-1])

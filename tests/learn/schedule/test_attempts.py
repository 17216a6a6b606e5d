"""What each attempt of a proposer is asked for."""

from support import KEY_DOOR

import rmlearn
from rmlearn.learn.budget import SECOND, Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.heuristic.annealing import propose_by_annealing
from rmlearn.learn.heuristic.counters import propose_counters
from rmlearn.learn.schedule.jobs import proposer_jobs
from rmlearn.learn.schedule.proposers import Use
from rmlearn.learn.schedule.task_state import Settings, TaskState
from rmlearn.learn.schedule.workers import Workers
from rmlearn.model.leniency import Leniency


def test_a_proposer_numbers_its_attempts_whatever_others_are_scheduled():
    """Annealing heeds the agent most on attempt 0, and finds far larger machines if it starts with another."""
    clock = Clock()
    data = TaskData(rmlearn.read_traces(KEY_DOOR), Leniency(), clock, ())
    state = TaskState(data, Settings(None, clock, 0, False, 0, Workers(1, None)), lambda *_: True)
    uses = [Use(propose_counters, SECOND), Use(propose_by_annealing, SECOND), Use(propose_by_annealing, SECOND)]
    rounds = [[job.search.args[1].attempt for job in proposer_jobs(state, uses)] for _ in range(2)]
    assert rounds == [[0, 0, 1], [1, 2, 3]]

"""What each attempt of a proposer is asked for."""

from support import KEY_DOOR

import rmlearn
from rmlearn.learn.budget import SECOND
from rmlearn.learn.curriculum.aims import Aim
from rmlearn.learn.curriculum.attempts import proposer_jobs
from rmlearn.learn.curriculum.given import Given
from rmlearn.learn.curriculum.hierarchy import Hierarchy
from rmlearn.learn.curriculum.proposers import Use
from rmlearn.learn.curriculum.task import enrolled
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.heuristic.annealing import propose_by_annealing
from rmlearn.learn.heuristic.cycles import propose_cycles
from rmlearn.learn.request import Request
from rmlearn.model.leniency import Leniency


def test_a_proposer_numbers_its_attempts_whatever_others_are_scheduled():
    """Annealing heeds the agent most on attempt 0, and finds far larger machines if it starts with another."""
    request = Request({"task": rmlearn.read_traces(KEY_DOOR)})
    data = TaskData(request.tasks["task"], Leniency(), request.clock)
    [task] = enrolled({"task": data}, Aim(), Hierarchy(Given(rmlearn.Library({}), None, {})), request)
    uses = [Use(propose_cycles, SECOND), Use(propose_by_annealing, SECOND), Use(propose_by_annealing, SECOND)]
    rounds = [[job.search.args[1].attempt for job in proposer_jobs(task, uses)] for _ in range(2)]
    assert rounds == [[0, 0, 1], [1, 2, 3]]

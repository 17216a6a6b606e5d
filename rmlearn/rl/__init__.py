"""Machines beside agents: Gymnasium wrappers, reward shaping, tabular agents, and the loop that learns both."""

try:
    import gymnasium  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'rmlearn.rl needs Gymnasium. In a clone of rmlearn, run: pip install ".[gym]"', name="gymnasium"
    ) from error

from rmlearn.rl.agents.flat import QAgent
from rmlearn.rl.agents.hierarchical import HierarchicalAgent
from rmlearn.rl.agents.soft import SoftQAgent
from rmlearn.rl.agents.tabular import Learning
from rmlearn.rl.belief import RunBelief
from rmlearn.rl.craft_world import craft, true_machines
from rmlearn.rl.episodes import Episode, Task
from rmlearn.rl.loop.training import Training
from rmlearn.rl.recording import RecordTraces
from rmlearn.rl.running import RunMachine
from rmlearn.rl.shaping import Shaping

__all__ = [
    "Episode",
    "HierarchicalAgent",
    "Learning",
    "QAgent",
    "RecordTraces",
    "RunBelief",
    "RunMachine",
    "Shaping",
    "SoftQAgent",
    "Task",
    "Training",
    "craft",
    "true_machines",
]

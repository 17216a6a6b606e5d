"""The one table of the names under which logs keep their bookkeeping, and what each stands for.

It covers Gymnasium, D4RL, Minari, TorchRL, LeRobot, Stable-Baselines3, RLDS, and XES event logs.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache

_ID = "(ids?|no|nr|num|number|index|idx)"


def _flag(words: str) -> str:
    """Where a row holds a flag from before its action and one from after, `next` marks the second."""
    prefixes = "next(infos?)?(is)?", "", "is", "infos?(is)?", "(episode|timelimit|steps?(is)?)"
    return " ".join(prefix + word for prefix in prefixes for word in words.split())


SPELLINGS = {
    # The roles that a column can have.
    "outcome": "outcomes? caseoutcome result status",
    "episode": f"episodes?{_ID}? caseconceptname (collector)?(ep|trace|trajectory|traj|rollout|case){_ID}?|eps{_ID} "
    f"(run|trial){_ID}? id",
    "env": f"env(ironment)?{_ID}?|(worker|run|trial){_ID}",
    "step": f"(time)?steps?{_ID}? frame(index|idx) t",
    "time": "timetimestamp timestamp (event|date)time(stamp)? ts|time (complete|end)time(stamp)? starttime(stamp)? "
    r"(created|logged)at date unnamed\d+",
    "task": "tasks? task(name|id) task(index|idx)",
    "reward": "rewards? stepreward|rew nextrewards? stepsreward",
    "events": "events?(names?)? conceptname activit(y|ies)(name)? labels? propositions?|props observables?|symbols?",
    "lifecycle": "lifecycletransition lifecycle transition|eventtype",
    "terminated": _flag("terminated terminateds terminals? terminations?"),
    "success": _flag("success success(es|ful)"),
    "truncated": _flag("truncated truncateds truncations? timeouts"),
    "done": _flag("done dones donesfloat") + " (steps?)?islast episode(end|over)|gameover",
    "first": "episodestarts? isinit",
    "reset": "(steps?)?isfirst autoreset",
    "mask": "collectormask mask masks (is)?valid|filled (attention|valid|pad|padding)masks?",
    "padding": "(is)?(padding|padded)|ispad (pad|padding)masks?",
    # Names that have no role, and need care.
    "payment": "(env|step|extrinsic|raw|sparse|dense|next|prev|infos?|steps)?(rewards?|rew|rwd)|r|rt",
    "cost": "(step)?(costs?|penalty|payoff)",
    "total": "(episode|ep|episodic|total|cumulative|cum)(returns?|rewards?|score)|returns?(togo)?",
    "going on": "(bad)?masks|not(dones?|terminated)|nonterminals?|(next|steps?)discounts?|discounts",
    "doubtful": "r|rt|timeout|discount|score",
    "action": "actions?",
    "counter": f"t|time(stamp)?|(time)?steps?{_ID}?",
    "numbering": "(episode|task|frame)(id|index|idx)",
    "env, unless true or false": "seed|run|worker|trial",
}
"""For each meaning, the patterns of the plain names that can have it, best first, with spaces between them."""

END_FLAGS = ("terminated", "success", "truncated", "done", "first", "reset")
"""The roles of the columns that say where an episode starts or ends, and how."""
_GIVE_THE_OUTCOME_AWAY = frozenset([*END_FLAGS, "payment", "total", "going on", "doubtful"])


def plain(name: str) -> str:
    """A key or a column's name without what people vary.

    >>> plain(" Episode_ID")
    'episodeid'
    """
    return re.sub(r"[\W_]", "", name).casefold()


@lru_cache(2**14)
def meanings_of(name: str) -> frozenset[str]:
    """What logs use this name for.

    >>> sorted(meanings_of("next.done")), sorted(meanings_of("t")), sorted(meanings_of("door"))
    (['done'], ['counter', 'step'], [])
    """
    spelt = plain(name)
    return frozenset(meaning for meaning, each in SPELLINGS.items() if re.fullmatch(each.replace(" ", "|"), spelt))


def best_names(patterns: str, names: Collection[str]) -> list[str]:
    """Those that the first pattern with any match stands for."""
    matches = ([name for name in names if re.fullmatch(pattern, plain(name))] for pattern in patterns.split())
    return next(filter(None, matches), [])


def is_logging_field(name: str) -> bool:
    """Whether logs use this name for a reward, or for whether or how an episode ended.

    >>> [is_logging_field(name) for name in ("env_reward", "Is Terminal", "r", "door")]
    [True, True, True, False]
    """
    return not _GIVE_THE_OUTCOME_AWAY.isdisjoint(meanings_of(name))


def is_ambiguous(name: str) -> bool:
    """Whether a logging field's name can well be a real proposition's, as `r` is for red."""
    return "doubtful" in meanings_of(name)


def may_be_a_score(name: str) -> bool:
    """The ambiguous names that are whole words. Where a program gives its own propositions, `r` is one of them."""
    return is_ambiguous(name) and plain(name) not in ("r", "rt")


def is_action(name: str) -> bool:
    """With two actions, the agent's choice looks like a proposition."""
    return "action" in meanings_of(name)


def is_counter(name: str) -> bool:
    """Whether logs number or time their steps under this name."""
    return "counter" in meanings_of(name)


def is_bookkeeping(name: str) -> bool:
    """Whether a number under this name is more likely about the log than about the world."""
    return is_logging_field(name) or is_action(name) or is_counter(name)

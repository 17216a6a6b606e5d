"""Rows that hold what `env.reset()` showed. That is no step, since no action led to it.

Each layout is known by its sign:

- A log of each observation: every episode with rewards starts with a row that has none.
- Gymnasium's vector environments: most episodes start with an empty row that pays 0, and no later empty row does. Or
  all but the first start with the only row that pays 0.
- dm_env: a `reset` flag, on rows that pay nothing and hold nothing that the next lacks.
- RLDS: a `reset` flag, and no last row is paid. Each reward moves to the next row.
- Minari: one more row after each end flag, with the last label. Rewards and flags move to the next row.

A true proposition on a reset row is an error, unless the next row has it too and the layout is not the first.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import dropwhile

from rmlearn.formats.traces.csv_episodes import REMOVE_RESETS, Episode
from rmlearn.formats.traces.csv_flags import Marks
from rmlearn.formats.traces.names import warn
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.traces import Outcome


def align_with_last_observations(episodes: Sequence[Episode], file: str, are_stated: bool) -> None:
    """Minari has a row for each observation. A reward and its flags stand a row early, and zeros fill the last row.

    Gymnasium's autoreset row looks the same if it is counted to the episode before it, but shows nothing new.
    """
    ended = []
    for episode in (episode for episode in episodes if any(episode.ends)):
        if not _has_one_row_past_its_end(episode):
            return
        ended.append(episode)
    succeeds_late = any(e.outcomes[-1] is Outcome.GOAL is not e.outcomes[-2] for e in ended) and not are_stated
    if not succeeds_late and all(episode.is_blank(-1) for episode in ended):
        return
    cause = "each episode has one row after its end flag, so a row's reward and flags belong to the next row's label"
    _pass_over(episodes, file, cause, may_last=True)
    for episode in episodes:
        _pay_a_row_later(episode)
        episode.marks = [Marks(), *episode.marks[:-1]]
        if not are_stated:
            # `success` may come from the info, which stands beside the observation.
            earlier = [Outcome.INCOMPLETE, *episode.outcomes[:-1]]
            for row, outcome in enumerate(episode.outcomes):
                if outcome is Outcome.GOAL and succeeds_late:
                    episode.marks[row] = episode.marks[row]._replace(doubt="")
                elif not episode.outcomes[0] is episode.outcomes[-1] is Outcome.GOAL:
                    episode.outcomes[row] = earlier[row]


def _has_one_row_past_its_end(episode: Episode) -> bool:
    ends = episode.ends
    return ends[-2:] == [True, False] and not any(ends[:-2]) and not episode.pays(-1)


def pass_over_resets(episodes: Sequence[Episode], file: str, is_flag_given: bool) -> None:
    """`is_flag_given` if the user named the column that marks them."""
    if any(episode.resets for episode in episodes):
        return
    flagged = [episode for episode in episodes if episode.marks and episode.marks[0].is_reset]
    paid = [episode for episode in episodes if episode.rewards and not all(map(math.isnan, episode.rewards))]
    if flagged and _are_paid_a_row_early(flagged):
        cause = "each episode starts with a flagged reset row and ends unpaid, so a reward belongs to the next row"
        _pass_over(flagged, file, cause, may_last=True)
        for episode in flagged:
            _pay_a_row_later(episode)
    elif flagged and (is_flag_given or not any(map(_starts_with_a_step, flagged))):
        _pass_over(flagged, file, "a flag marks the rows that start an episode", may_last=True)
    elif paid and all(math.isnan(e.rewards[0]) and not any(map(math.isnan, e.rewards[1:])) for e in paid):
        _pass_over(paid, file, "each episode starts with a row that has no reward", may_last=False)
    elif len(free := _starting_for_free(paid)) > max(1, len(paid) / 2):
        cause = "episodes start with an empty row that pays 0, as no later one does, like Gymnasium's autoreset"
        _pass_over(free, file, cause, may_last=False)
    elif len(later := _after_an_autoreset(paid)) > len(paid) / 2 > 1:
        cause = "all but the first episodes start with a row that pays 0, as no other does, like Gymnasium's autoreset"
        _pass_over(later, file, cause, may_last=True)


def _are_paid_a_row_early(episodes: Sequence[Episode]) -> bool:
    """RLDS keeps a reward beside the observation before it. dm_env has the same flags, and keeps it with the next."""
    whole = [episode for episode in episodes if episode.marks[-1].ends and episode.rewards]
    return any(any(map(e.pays, range(len(e.lines)))) for e in whole) and not any(e.pays(-1) for e in whole)


def _starts_with_a_step(episode: Episode) -> bool:
    return (
        episode.pays(0)
        or bool(_lost_with_the_first_row(episode))
        or (len(episode.lines) == 1 and episode.marks[0].ends)
    )


def _starting_for_free(episodes: Sequence[Episode]) -> list[Episode]:
    """Those that start with an empty row that pays 0, if later empty rows never do. The first episodes lack it."""
    free = [episode for episode in episodes if episode.rewards[0] == 0 and not episode.labels[0]]
    has_idle_steps = has_unpaid_steps = False
    for episode in episodes if free else ():
        for label, reward in zip(episode.labels[1:], episode.rewards[1:], strict=True):
            if not label and reward == 0:
                return []
            has_idle_steps, has_unpaid_steps = has_idle_steps or not label, has_unpaid_steps or reward == 0
    return free if has_idle_steps or not has_unpaid_steps else []


def _after_an_autoreset(episodes: Sequence[Episode]) -> Sequence[Episode]:
    """Whatever a reset shows, its row is the only one that pays 0, and no environment's first episode has one."""
    later = list(dropwhile(lambda episode: episode.pays(0), episodes))
    is_told_apart = all(episode.rewards.count(0) == 1 and not episode.pays(0) for episode in later)
    return later if is_told_apart and len(later) < len(episodes) and episodes[0].marks else ()


def _lost_with_the_first_row(episode: Episode) -> frozenset[str]:
    return episode.labels[0].difference(*episode.labels[1:2]) if len(episode.labels) > 1 else frozenset()


def _pass_over(episodes: Sequence[Episode], file: str, cause: str, may_last: bool) -> None:
    """With `may_last`, a proposition may hold on a reset row if it still holds on the first step."""
    for episode in episodes:
        if lost := _lost_with_the_first_row(episode) if may_last else episode.labels[0]:
            raise InputError(
                f"{file}:{episode.lines[0]}: {cause}. So the first is a reset row, but this one has "
                f"{quoted(min(lost))} in its label. {REMOVE_RESETS}. If what holds at the start matters, add it to "
                "the next row"
            )
        # An episode that has ended has at least one step.
        episode.resets = int(len(episode.lines) > 1 or episode.outcomes[0] in (None, Outcome.INCOMPLETE))
    warn(f"{file}:{episodes[0].lines[0]}: {cause}. Such a first row is a reset row, and is not read as a step")


def _pay_a_row_later(episode: Episode) -> None:
    if episode.rewards:
        episode.rewards.insert(0, math.nan)
        episode.rewards.pop()

"""From a run's tasks to their definitions: search on a sample of each task's episodes, and check on all of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import SECOND, Budget, Stopped
from rmlearn.learn.hypothesis.assembly import assemble
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY
from rmlearn.learn.labelling import Choice, is_about_objects
from rmlearn.learn.labelling.relations.drafts import Draft, candidates_in, renumbered
from rmlearn.learn.labelling.relations.episodes import Episode, Episodes
from rmlearn.learn.labelling.relations.landmarks import shown_by_successes
from rmlearn.learn.labelling.relations.scoring import Scorer
from rmlearn.learn.labelling.relations.search import Search
from rmlearn.learn.labelling.relations.timelines import Atoms, Timelines
from rmlearn.learn.request import Request
from rmlearn.model.definitions import Definition
from rmlearn.model.definitions.relations import Conjunction
from rmlearn.model.guards import Term
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine, Rule
from rmlearn.model.traces import Outcome

_SHARE_OF_THE_TIME = 0.75
"""The rest is for the ordinary learner, which may yet find a machine over the most promising definitions."""
_WORK = 30 * SECOND
"""For one task, where there is no time limit."""
_SHARE_BESIDE_READINGS = 0.2
"""Of both. No draft may fit until thresholds have had their turn, and this search then gets another."""
_MOST_EPISODES, _MOST_BLOCKS, _MOST_FACTS = 600, 2000, 3_000_000
"""In a sample. More would slow every step of the search, and those that are misjudged are added anyway."""
_SECONDS_TO_WIND_UP = 0.3
"""So that a search that used up its time still hands over what it has."""
_FEWEST_EPISODES = 24
_ADDED_AT_ONCE = 60
_SHARE_OF_A_NEAR_MISS = 0.1
"""Where no candidate mends so few episodes, their outcomes may be wrong. More definitions would only hide that."""
_MOST_PROMISING = 12
"""The ordinary learner is quick with so many propositions."""


class _Found(NamedTuple):
    definitions: dict[Atoms, Definition]
    machine: Machine | None = None


def choose(request: Request) -> Choice:
    """Tasks with the shortest traces go first, and their definitions are the first that later ones try."""
    has_readings = any(trace.numbers for traces in request.tasks.values() for trace in traces)
    share = _SHARE_BESIDE_READINGS if has_readings else 1
    clock, known, machines = request.clock.part(share * _SHARE_OF_THE_TIME), dict[Atoms, Definition](), {}
    work = np.inf if request.uses_all_the_time else share * _WORK
    tasks = [name for name, traces in request.tasks.items() if is_about_objects(traces)]
    tasks.sort(key=lambda name: (np.mean([len(trace.labels) for trace in request.tasks[name]]), name))
    for done, name in enumerate(tasks):
        # Most tasks end by themselves long before their time is up, so each may take twice its share.
        budget = Budget(clock.part(min(1, 2 / (len(tasks) - done + 1))))
        found = _for_task(request, name, known, budget, work)
        known |= found.definitions
        if found.machine is not None:
            machines[name] = found.machine
    return Choice(list(dict.fromkeys(known.values())), Library(machines) if machines else None)


def _for_task(request: Request, name: str, known: Mapping[Atoms, Definition], budget: Budget, work: float) -> _Found:
    traces, search = request.tasks[name], None
    with suppress(Stopped), budget.allowing(work):
        task, rng = Episodes(traces, request, budget.clock), np.random.default_rng(request.seed % 2**64)
        sample, *rest = _batches(task.all)
        while sample:
            search, start = _search_after(search, Timelines(sample, task, budget), known, rng)
            search.run(start)
            if not search.fits or task.noise or not (misjudged := _misjudged(search, rest)):
                break
            sample = sample + misjudged
    if search is None:
        return _Found({})
    budget.clock = request.clock.extended(_SECONDS_TO_WIND_UP)
    pool, candidates = search.pool, candidates_in(search.best)
    if not search.fits and search.scorer.verdict(search.best).is_wrong.mean() > _SHARE_OF_A_NEAR_MISS:
        candidates += search.favourites[: max(0, _MOST_PROMISING - len(candidates))]
    spelt = {each: pool.spellings[each][0] for each in candidates}
    if request.minimize == "description" or (request.minimize is None and not request.leniency.fixed_horizon):
        with suppress(Stopped):
            spelt |= shown_by_successes(search)
    chosen = {atoms: known.get(atoms) or pool.definition(atoms) for atoms in spelt.values() if atoms[0].arguments}
    names = {each: chosen[atoms].name if atoms in chosen else atoms[0].relation for each, atoms in spelt.items()}
    return _Found(chosen, _machine(search, names) if search.fits else None)


def _batches(episodes: Iterable[Episode]) -> list[list[Episode]]:
    batches, blocks, facts = [list[Episode]()], 0, 0
    for episode in episodes:
        is_large = blocks >= _MOST_BLOCKS or facts >= _MOST_FACTS
        if len(batches[-1]) >= (_FEWEST_EPISODES if is_large else _MOST_EPISODES):
            batches, blocks, facts = [*batches, []], 0, 0
        batches[-1].append(episode)
        blocks, facts = blocks + episode.blocks, facts + sum(len(run.facts) for run in episode.runs)
    return batches


def _search_after(
    earlier: Search | None, timelines: Timelines, known: Iterable[Atoms], rng: np.random.Generator
) -> tuple[Search, Draft]:
    """A search on other episodes, and the earlier one's best draft in its numbering."""
    search, draft = Search(timelines, rng), earlier.best if earlier else ()
    params = set(timelines.task.params)
    search.favourites = [search.pool.number_of(atoms) for atoms in known if Conjunction.of(atoms).params <= params]
    number = {each: search.pool.number_of(earlier.pool.spellings[each][0]) for each in candidates_in(draft) if earlier}
    return search, renumbered(draft, number)


def _misjudged(search: Search, batches: Iterable[Sequence[Episode]]) -> list[Episode]:
    """Some of those on which the best draft does not do as on the sample."""
    used, sample = [0, *candidates_in(search.best)], search.timelines
    draft = renumbered(search.best, {old: new for new, old in enumerate(used)})
    marks, seen = search.scorer.verdict(search.best).marks, set(map(id, sample.episodes))
    for batch in batches:
        timelines = Timelines(batch, sample.task, sample.budget)
        holds = np.stack([timelines.every_step, *(timelines.of(search.pool.spellings[each][0]) for each in used[1:])])
        is_wrong = Scorer(timelines, holds, search.pool.prices[used]).verdict(draft, marks).is_wrong
        if wrong := [batch[each] for each in np.flatnonzero(is_wrong).tolist() if id(batch[each]) not in seen]:
            return wrong[:_ADDED_AT_ONCE]
    return []


def _machine(search: Search, names: Mapping[int, str]) -> Machine:
    """Its rewards only tell the rules that pay from those that do not. The ordinary learner finds the amounts."""
    draft, task = search.best, search.timelines.task
    marks = [task.marks[each] for each in search.scorer.verdict(draft).marks]
    finals = {Outcome.GOAL: "accept", Outcome.DEAD_END: "reject"}

    def rules() -> Iterator[Rule]:
        for index, (source, literals, target) in enumerate(draft):
            mark = marks[len(draft) + 1 + target] if task.may_end_early and target != STAY else marks[index]
            yield Rule(
                None if source == EVERYWHERE else f"u{source}",
                Term.of({names[each >> 1]: not each & 1 for each in literals}),
                finals.get(mark.outcome, None if target == STAY else f"u{target}"),
                reward=None if mark.pay == task.marks[0].pay else 1,
            )

    return assemble(list(rules()), {})

"""What `explain` prints for people.

Parallel calls and invented machines get a recipe, with a line for each machine, in which "do" is a call and "see" a
step. Rewards are listed by state, with the play that earns most: a step cost once, and a callee's own not at all.
Thresholds come with their gaps, and counters with their effects. Edges are counted with probabilities rounded.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import click

from rmlearn.analysis.cases import has_parallel_calls
from rmlearn.analysis.explain import Evidence, Explanation, TaskSummary
from rmlearn.analysis.hazards import Hazards
from rmlearn.analysis.returns import Play
from rmlearn.cli.reports.recipes import landmark_text, recipe_lines
from rmlearn.cli.reports.tables import print_table
from rmlearn.cli.reports.wording import (
    LABELS_HINT,
    ONE_AT_A_TIME,
    call_text,
    counted,
    guard_text,
    listed,
    names_text,
    trace_text,
)
from rmlearn.formats.abridging import SHORTENED, mark_of, with_short_guards
from rmlearn.formats.text import counters_listing
from rmlearn.model.chances import chance_text, count_text
from rmlearn.model.definitions.thresholds import Threshold, number_text
from rmlearn.model.guards import TRUE
from rmlearn.model.library import Library
from rmlearn.model.machines import Count, Edge, Machine, callees_of
from rmlearn.model.notation import label_text, name_text, printable, reward_text
from rmlearn.model.stacks import Frame
from rmlearn.model.steps import Label
from rmlearn.model.traces import REWARD_TOLERANCE

_MOST_ROWS = 300
"""Nobody reads a longer table in a terminal, and the JSON report has every row."""
FEW_TRACES = 3
"""An edge that rests on so few traces may come from a wrong one, so they are named."""
_ABOUT_LUCK = "Ways, distances, values and what is fatal are for an agent that is lucky in each of these."
_FATAL = "Fatal:"
_HOPELESS = "Puts the goal out of reach, though the episode goes on:"
_SETBACK = "Puts the goal further away:"
_REWARDS = "Rewards:"
_ABOUT_COUNTERS = (
    "Each starts at 0. What cannot be paid for changes nothing. Comparisons read the values before the step."
)


def print_explanation(explanation: Explanation, library: Library, labels: Collection[Label] | None) -> None:
    if labels is not None:
        click.echo(f"All of this is about episodes made of the {counted(len(labels), 'label')} given.\n")
    is_parallel = has_parallel_calls(library, explanation.tasks)
    if is_parallel or any(library.machines[name].invented for name in explanation.parts):
        lines = list(recipe_lines(explanation, library))
        click.echo("\n".join(["Recipe:", *lines[:_MOST_ROWS], *_left_out(len(lines)), ""]))
    if counters := library.counters_of(explanation.tasks):
        click.echo(f"{counters_listing(counters)}{_ABOUT_COUNTERS}\n")
    for name, summary in explanation.tasks.items():
        lines = list(_task_lines(name, summary, library.machines[name], is_sure=not library.counters_of([name])))
        click.echo("\n".join(chain(lines, _verdict_lines(summary))) + "\n")
    if explanation.assumed:
        click.echo("\n".join(_assumption_lines(explanation)) + "\n")
    steps = (label for task in explanation.tasks.values() for way in task.shortest_ways for label in way)
    if explanation.one_at_a_time:
        click.echo(ONE_AT_A_TIME + "\n")
    elif is_parallel and labels is None and any(len(label) > 1 for label in steps):
        click.echo(LABELS_HINT + "\n")
    click.echo("\n".join(_consequence_lines(explanation, library)) + "\n")
    if draws := list(_chance_lines(explanation, library)):
        click.echo("\n".join(["Left to chance:", *draws[:_MOST_ROWS], *_left_out(len(draws)), _ABOUT_LUCK, ""]))
    if gaps := list(_gap_lines(explanation, library)):
        click.echo("\n".join(["Thresholds:", *gaps, ""]))
    _print_states(explanation, library)
    if explanation.evidence:
        click.echo()
        _print_outlooks(explanation)
        _print_evidence(explanation.evidence, library)


def _task_lines(name: str, task: TaskSummary, machine: Machine, is_sure: bool) -> Iterator[str]:
    if machine.accepting is None:
        yield f"{name_text(name)} has no goal."
    elif task.steps is None:
        yield (
            f"No episode of {name_text(name)} can reach the goal."
            if is_sure
            else f"No way to the goal of {name_text(name)} was found."
        )
    else:
        stages = [f"reaches {landmark_text(landmark, machine)}" for landmark in task.landmarks[:_MOST_ROWS]]
        if len(stages) == 1:
            yield f"Every successful episode of {name_text(name)} {stages[0]}."
        else:
            yield f"Every successful episode of {name_text(name)}, in this order:"
            yield from (f"  {number}. {stage}" for number, stage in enumerate(stages, 1))
            yield from _left_out(len(task.landmarks))
        found = "found " * (task.steps > (task.exhaustive_to or task.steps))
        ways = f"way {found}takes" if len(task.shortest_ways) == 1 else f"ways {found}take"
        ending = "." if not task.shortest_ways else ". Among them:" if task.has_more_ways else ":"
        yield f"The shortest {ways} {counted(task.steps, 'step')}{ending}"
        yield from (f"  {trace_text(way)}" for way in task.shortest_ways)
    if task.best_play:
        found = "" if task.exhaustive_to is None else " found"
        yield f"The best discounted return{found} is {task.value:.4g}, from:\n  {_play_text(task.best_play)}"
    if task.exhaustive_to is not None:
        tried = counted(task.exhaustive_to, "step")
        yield f"The counters can take too many values to list. Of episodes over {tried}, only some were tried."


def _verdict_lines(task: TaskSummary) -> Iterator[str]:
    if task.verdict == "settled":
        yield "Its verdict is settled: fit found no other plausible machine that fits and disagrees on the labels seen."
    elif task.verdict == "open":
        ending = " Episodes that would help to settle it:" if task.doubts else ""
        yield f"Its verdict is open: fit could not rule out other machines that disagree.{ending}"
    for doubt in task.doubts:
        rewards = ", ".join(map(reward_text, doubt.predicted_rewards or ()))
        says = f"this machine says {doubt.prediction}" + f" and pays {rewards}" * bool(rewards)
        yield f"  {trace_text(doubt.labels)}: {says}."
        yield from [f"    {printable(doubt.explanation)}"] if doubt.explanation else ()


def _assumption_lines(explanation: Explanation) -> Iterator[str]:
    yield "Assumed, since only the agent's behaviour suggests them and the outcomes fit without them:"
    for name, edge in explanation.assumed[:_MOST_ROWS]:
        where = _states_text([Frame(name, edge.source)], explanation.states)
        yield f"  in {where}: {_edge_text(edge)}, which leads to {name_text(edge.target)}"
    yield from _left_out(len(explanation.assumed))


def _play_text(play: Play) -> str:
    loop = f"{trace_text(play.repeated)} over and over" if play.repeated else ""
    return ", then ".join(filter(None, (trace_text(play.first), loop)))


def _consequence_lines(explanation: Explanation, library: Library) -> Iterator[str]:
    """Each cause once, with the states in which it holds."""
    reachable = {frame: state.hazards for frame, state in explanation.states.items() if state.reachable}
    sections: dict[str, dict[str, list[Frame]]] = {title: {} for title in (_FATAL, _HOPELESS, _SETBACK, _REWARDS)}
    # A callee's own rewards are ignored, and a lone task's are paid at any depth.
    payers = {at: at.machine if len(explanation.tasks) > 1 else next(iter(explanation.tasks)) for at in reachable}
    # To exclude another edge's comparisons on labels that never occur, a guard takes a term for each.
    counting = {name: library.machines[name] for name in explanation.tasks if library.counters_of([name])}
    machines = {**library.machines, **with_short_guards(counting, library)}
    paid = {frame: machines[name] for frame, name in payers.items() if name in explanation.tasks}
    for frame, hazards in reachable.items():
        paying = _rewards(paid[frame], frame.state) if frame in paid else ()
        for title, cause in chain(_consequences(hazards), paying):
            sections[title].setdefault(cause, []).append(frame)
    other = "any other" if sections[_REWARDS] else "each"
    for frame, machine in paid.items():
        if usual := machine.idle_reward:
            sections[_REWARDS].setdefault(f"{usual:g} for {other} step", []).append(frame)
    if not sections[_FATAL]:
        yield "Nothing is fatal."
    for title, places in sections.items():
        if places:
            yield title
            yield from (f"  {_where(places[cause], reachable)}: {cause}" for cause in list(places)[:_MOST_ROWS])
            yield from _left_out(len(places))
    if any(machine.has_own_rewards and machine != machines[name] for name, machine in counting.items()):
        yield SHORTENED


def _consequences(hazards: Hazards) -> Iterator[tuple[str, str]]:
    for title, guard in ((_FATAL, hazards.fatal), (_HOPELESS, hazards.hopeless), (_SETBACK, hazards.setback)):
        if guard:
            yield title, guard_text(guard)
    for call in hazards.fatal_calls:
        yield _FATAL, f"completing {call_text(callees_of(call))}"


def _rewards(machine: Machine, state: str) -> Iterator[tuple[str, str]]:
    if machine.tariff is not None:
        yield _REWARDS, f"{machine.tariff.prize:g} for reaching the goal"
        yield _REWARDS, f"{machine.tariff.penalty:g} for a dead end"
        return
    for edge in machine.outgoing[state] if machine.has_own_rewards else ():
        if abs((reward := machine.reward_of(edge)) - machine.idle_reward) > REWARD_TOLERANCE:
            yield _REWARDS, f"{reward:g} for {guard_text(edge.guard)}"


def _where(frames: Sequence[Frame], everywhere: Collection[Frame]) -> str:
    if len(frames) == len(everywhere):
        return "everywhere"
    if 3 * (len(everywhere) - len(frames)) <= len(frames):
        among = set(frames)
        return f"everywhere but in {_states_text([frame for frame in everywhere if frame not in among], everywhere)}"
    return f"in {_states_text(frames, everywhere)}"


def _states_text(frames: Sequence[Frame], everywhere: Collection[Frame]) -> str:
    states: dict[str, list[str]] = {}
    for machine, state in frames:
        states.setdefault(machine, []).append(state)
    if len({frame.machine for frame in everywhere}) == 1:
        return names_text(states[frames[0].machine])
    return listed([f"{names_text(names)} of {name_text(machine)}" for machine, names in states.items()], most=12)


def _chance_lines(explanation: Explanation, library: Library) -> Iterator[str]:
    for name in explanation.tasks:
        for edge in (edge for edge in library.machines[name].edges if edge.chance):
            where, ending = _states_text([Frame(name, edge.source)], explanation.states), name_text(edge.target)
            yield f"  in {where}: {guard_text(edge.guard)} leads to {ending} with {chance_text(edge)}"


def _gap_lines(explanation: Explanation, library: Library) -> Iterator[str]:
    for name in sorted(library.read_by(explanation.tasks) & library.definitions.keys()):
        if isinstance(threshold := library.definitions[name], Threshold) and threshold.gap:
            low, high = map(number_text, threshold.gap)
            yield f"  {name_text(name)}: any cut between {low} and {high} fits the training traces as well"


def _print_states(explanation: Explanation, library: Library) -> None:
    click.echo(f"States, with values at a discount of {explanation.discount:.15g}:")
    rows = []
    for (name, state), summary in explanation.states.items():
        is_met = summary.reachable or state == library.machines[name].initial
        steps = "never" if summary.steps is None else f"{summary.steps:,}"
        best = listed(list(map(label_text, summary.best)), "or", most=4) if is_met else "(no episode gets here)"
        rows.append([name_text(name), name_text(state), steps, f"{summary.value:.4g}", best])
    header = ["machine", "state", "to goal", "value", "best next step"]
    if all(summary.steps is None for summary in explanation.states.values()):
        for row in (header, *rows):
            del row[2]
    _print_by_machine(header, rows, ("state", "best next step"))
    if any(library.machines[frame.machine].callees for frame in explanation.states):
        click.echo("A called machine's distances and values are to its own goal, at which its caller moves on.")
    if library.counters_of(explanation.tasks):
        click.echo("Each state is taken with the values of the counters with which it is reached soonest.")


def _print_outlooks(explanation: Explanation) -> None:
    outlooks = explanation.evidence.outlooks if explanation.evidence else {}
    rows = []
    for frame in (frame for frame in explanation.states if frame in outlooks):
        episodes, goals, steps = outlook = outlooks[frame]
        cells = f"{outlook.success:.2g}", count_text(Count(goals, episodes)), "-" if steps is None else f"{steps:,.1f}"
        rows.append([*map(name_text, frame), *cells])
    if any(outlook.goals for outlook in outlooks.values()):
        click.echo("How the episodes that got to each state fared:")
        header = ["machine", "state", "success", "count and 95% interval", "steps to go"]
        _print_by_machine(header, rows, ("state", "count and 95% interval"))
        click.echo()


def _print_evidence(evidence: Evidence, library: Library) -> None:
    tallies = evidence.verification.tasks
    total = sum(tally.traces.total() for tally in tallies.values())
    click.echo(f"Edges, and how many take them of the {counted(total, 'trace')} of {names_text(list(tallies))}:")
    rows = []
    for (name, index), origins in evidence.support.items():
        edge = library.machines[name].edges[index]
        move = f"{name_text(edge.source)} -> {name_text(edge.target)}"
        note = f" (only {listed([str(origin) for origin in origins])})" if 0 < len(origins) <= FEW_TRACES else ""
        rows.append([name_text(name), move, f"{len(origins):,}", _edge_text(edge) + mark_of(edge) + note])
    _print_by_machine(["machine", "edge", "traces", "taken on"], rows, ("edge", "taken on"))
    if untaken := sum(not origins for origins in evidence.support.values()):
        click.echo(f"No trace takes {untaken:,} of these edges.")
    weighed = {name: tally for name, tally in tallies.items() if tally.likelihood}
    for name, tally in weighed.items():
        click.echo(
            f"{name_text(name)} is judged by likelihood, and {'beats' if tally.ok else 'does not beat'} the baseline: "
            "see verify."
            + " The counts above take the labels at their word."
            * (not library.machines[name].has_chances)
        )
    if mismatches := evidence.verification.mismatches:
        wrong = counted(len(mismatches), "trace") + (", which the noise allows" if evidence.verification.ok else "")
        click.echo(printable(f"The machine misjudges {wrong}. The first is {mismatches[0]}"))
    elif not weighed:
        click.echo("Every trace fits.")


def _edge_text(edge: Edge) -> str:
    text = guard_text(edge.guard)
    if edge.call is not None:
        text = f"a call to {call_text(edge.callees)}" + ("" if edge.guard == TRUE else f", starting on {text}")
    text += f", with chance {edge.chance:g}" if edge.chance else ""
    return text if edge.reward is None else f"{text}, paying {edge.reward:g}"


def _print_by_machine(header: list[str], rows: list[list[str]], columns_of_text: Sequence[str]) -> None:
    """Each machine is named once, and a lone one not at all."""
    first, shown = int(len({row[0] for row in rows}) < 2), rows[:_MOST_ROWS]
    names = [row[0] if not index or row[0] != shown[index - 1][0] else "" for index, row in enumerate(shown)]
    cells = ([name, *row[1:]][first:] for name, row in zip(names, shown, strict=True))
    print_table(header[first:], cells, ("machine", *columns_of_text))
    for line in _left_out(len(rows)):
        click.echo(line)


def _left_out(count: int) -> list[str]:
    return [f"  ... and {count - _MOST_ROWS:,} more, which --json lists"] if count > _MOST_ROWS else []

"""What `explain --line` prints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import click

from rmlearn.analysis.account import Account, AccountedStep
from rmlearn.cli.reports.tables import print_table
from rmlearn.cli.reports.wording import ONE_AT_A_TIME, counted, listed
from rmlearn.model.library import Library
from rmlearn.model.notation import abridged, label_text, name_text, printable
from rmlearn.model.stacks import Fork, Stack, running_frames
from rmlearn.model.traces import Outcome


def print_account(account: Account, library: Library) -> None:
    trace, machine = account.trace, library.machines[account.task]
    steps = counted(len(trace.labels), "step")
    click.echo(f"{printable(str(trace.origin))}: {steps} of {name_text(account.task)}, labelled {trace.outcome}.\n")
    if account.steps:
        shown = {"pays": machine.has_own_rewards, "to goal": machine.accepting is not None}
        shown["counters"] = bool(account.steps[0].counters)
        header = [title for title in _COLUMNS if shown.get(title, True)]
        rows = ([row[title] for title in header] for row in _rows(account.steps))
        print_table(header, rows, ("label", "what happens", "call stack", "counters"))
        click.echo(f"{ONE_AT_A_TIME}\n" * account.one_at_a_time)
    if account.mismatch:
        click.echo(printable(f"The trace does not fit. {account.mismatch}"))
    elif unread := len(trace.labels) - len(account.steps):
        click.echo(f"The trace fits. It runs on for {counted(unread, 'step')} after the end.")
    else:
        click.echo("The trace fits.")


# A wide fork would make a row too long to read, and the JSON report has everything.
_MOST_FRAMES = 3
_MOST_CALLS = 6
_COLUMNS = "step", "label", "pays", "to goal", "call stack", "counters", "what happens"


def _rows(steps: Sequence[AccountedStep]) -> Iterator[dict[str, str]]:
    """Idle steps in a row share a line."""
    held = [dict.fromkeys(steps[0].counters, 0), *(step.counters for step in steps)]
    changes = [{name: now[name] for name in now if now[name] != before[name]} for before, now in pairwise(held)]
    for _, group in groupby(
        enumerate(steps, 1), key=lambda item: item[0] if item[1].edges or changes[item[0] - 1] else 0
    ):
        numbers, run = zip(*group, strict=True)
        step, changed = run[-1], changes[numbers[0] - 1]
        ignored = list(dict.fromkeys(label_text(step.label) for step in run if step.label))
        idle = f"ignores {listed(ignored, most=4)}" if ignored and len(run) > 1 else "nothing"
        cells = (
            f"{numbers[0]}" if len(run) == 1 else f"{numbers[0]}-{numbers[-1]}",
            label_text(step.label) if len(run) == 1 else "",
            f"{step.reward:g}" + ("" if len(run) == 1 else " each"),
            "never" if step.steps_left is None else f"{step.steps_left:,}",
            _stack_text(step.stack),
            ", ".join(f"{name_text(name)} = {value}" for name, value in changed.items()),
            _events(step) if step.edges else "" if changed else idle,
        )
        yield dict(zip(_COLUMNS, cells, strict=True))


def _stack_text(stack: Stack) -> str:
    """A fork is followed by the machines that are running under it, at whatever depth."""
    top = stack[-1]
    frames = [f"{name_text(machine)} {name_text(state)}" for machine, state in running_frames(top)]
    callers = stack if isinstance(top, Fork) else stack[:-1]
    return " > ".join([*(name_text(caller.machine) for caller in callers), abridged(frames, _MOST_FRAMES)])


def _events(step: AccountedStep) -> str:
    calls = dict.fromkeys(callee for _, edge in step.edges for callee in edge.callees)
    events = [f"starts {listed([name_text(name) for name in calls], most=_MOST_CALLS)}"] if calls else []
    if step.returns:
        events.append(f"completes {listed([name_text(name) for name in step.returns])}")
    if step.outcome is not Outcome.INCOMPLETE:
        events.append("reaches the goal" if step.outcome is Outcome.GOAL else "ends in a dead end")
    edge = step.edges[-1][1]
    events += [f"which had a chance of {edge.chance:g}"] if edge.chance else []
    return ", ".join(events) or ("stays" if edge.source == edge.target else f"moves on from {name_text(edge.source)}")

"""The public names, which `rmlearn` hands on."""

from rmlearn.analysis.account import Account, AccountedStep, explain_trace
from rmlearn.analysis.compare import Comparison, Difference, Verdict, compare
from rmlearn.analysis.explain import Explanation, StateSummary, TaskSummary, explain
from rmlearn.analysis.landmarks import Landmark
from rmlearn.analysis.likelihood import Draws, Likelihood, Unexplained
from rmlearn.analysis.outlooks import Outlook
from rmlearn.analysis.runner import Runner, StepResult
from rmlearn.analysis.sample import sample
from rmlearn.analysis.values import state_values
from rmlearn.analysis.verify import Mismatch, Tally, Verification, verify
from rmlearn.analysis.witness_check import WitnessCheck
from rmlearn.exporting import export
from rmlearn.fitting import fit as _fit
from rmlearn.formats.graphs import to_networkx
from rmlearn.formats.loading import load, save
from rmlearn.formats.machine_json import from_json, to_json
from rmlearn.formats.reading import read_traces, reading_tables
from rmlearn.formats.text import to_text
from rmlearn.learn.invention.factoring import factor
from rmlearn.learn.results import Asking, Diagnosis, FitResult, Interrupted, JudgeError, TaskResult, Way
from rmlearn.learn.schedule.loop import Progress
from rmlearn.model.belief import BeliefRunner, BeliefStep
from rmlearn.model.counters import Counters, Effect
from rmlearn.model.errors import InputError, InputWarning, InternalError
from rmlearn.model.flattening import flatten
from rmlearn.model.guards import Guard, Term
from rmlearn.model.library import Library
from rmlearn.model.machines import Count, Edge, Fit, Machine, Rule, Tariff
from rmlearn.model.sensing import Rates, Sensing
from rmlearn.model.stacks import Fork, Frame
from rmlearn.model.steps import Label
from rmlearn.model.traces import Origin, Outcome, Trace
from rmlearn.model.witness import Witness
from rmlearn.suggestions import Question, Suggestions, suggest

# The learner knows no formats, so the two meet here.
fit = reading_tables(_fit)
fit.__module__ = __name__

__all__ = [  # noqa: RUF022
    # What most programs need.
    "read_traces",
    "Trace",
    "fit",
    "Library",
    "save",
    "load",
    "verify",
    "Runner",
    "to_text",
    "export",
    "explain",
    "suggest",
    # Traces.
    "Label",
    "Outcome",
    "Origin",
    # Results of `fit`.
    "FitResult",
    "TaskResult",
    "Progress",
    "Diagnosis",
    "Asking",
    "Way",
    "Likelihood",
    "Unexplained",
    "Draws",
    # Machines.
    "Machine",
    "Tariff",
    "Edge",
    "Count",
    "Guard",
    "Term",
    "Counters",
    "Effect",
    "Fit",
    "Rule",
    "Witness",
    "Sensing",
    "Rates",
    "to_json",
    "from_json",
    "flatten",
    "factor",
    "to_networkx",
    # Inspecting.
    "Verification",
    "Mismatch",
    "Tally",
    "WitnessCheck",
    "Explanation",
    "TaskSummary",
    "Landmark",
    "StateSummary",
    "explain_trace",
    "Account",
    "AccountedStep",
    "Suggestions",
    "Question",
    "compare",
    "Comparison",
    "Difference",
    "Verdict",
    "sample",
    "state_values",
    # Runners.
    "StepResult",
    "Outlook",
    "Frame",
    "Fork",
    "BeliefRunner",
    "BeliefStep",
    # Errors.
    "InputError",
    "InputWarning",
    "JudgeError",
    "Interrupted",
    "InternalError",
]

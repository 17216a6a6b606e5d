"""A whole run: learn, and then give each task's machine its verdict."""

from __future__ import annotations

from rmlearn.learn.learners import learn
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult
from rmlearn.learn.run import Learned
from rmlearn.model.reading_options import ReadingOptions


def learn_and_judge(request: Request, reading: ReadingOptions, label_noise: bool) -> Learned:
    result, remarks = learn(request, reading, label_noise)
    return Learned(judged(result, request), remarks)


def judged(result: FitResult, request: Request) -> FitResult:
    """What `learn` returned for this request. A machine that has a verdict keeps it."""
    return result

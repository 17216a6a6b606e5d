"""What to record next: short traces on which a machine and a rival that also fits the data disagree."""

from rmlearn.model.questions import Question, Suggestions
from rmlearn.suggestions.suggesting import suggest

__all__ = ["Question", "Suggestions", "suggest"]

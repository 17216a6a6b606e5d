import pytest

from rmlearn.asking import judges


@pytest.fixture
def impatient(monkeypatch):
    """A function that ends the time for asking. A judge that is then silent has hung, and is soon ended."""
    clocks, answer = [], judges.Judge.answer
    monkeypatch.setattr(judges.Judge, "answer", lambda *given: clocks.append(given[-1]) or answer(*given))
    monkeypatch.setattr(judges, "_SECONDS_OF_SILENCE", 0)
    monkeypatch.setattr(judges, "_SECONDS_FOR_A_LAST_ANSWER", 0.2)
    monkeypatch.setattr(judges, "_SECONDS_TO_EXIT", 0.05)
    return lambda: setattr(clocks[-1], "deadline", 0)

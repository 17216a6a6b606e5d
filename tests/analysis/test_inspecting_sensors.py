"""Inspecting a machine that was learned from unreliable detectors."""

import json
from pathlib import Path

import pytest
from support import write_traces

from rmlearn import Trace

MACHINE = Path(__file__).parents[1] / "data" / "version-3-sensors.json"


@pytest.fixture
def backwards(tmp_path):
    """The machine says that a key is the goal. Here only the traces without one reach it."""
    traces = [Trace([[]], "goal", "noisy"), Trace([["key"]] * 12, "incomplete", "noisy")]
    return write_traces(tmp_path / "t.jsonl", traces * 20)


def test_explain_does_not_say_that_unexplained_traces_fit(cli, backwards):
    text = cli("explain", MACHINE, backwards, "--task", "noisy").stdout
    assert "does not beat the baseline" in text and "Every trace fits" not in text
    assert '"misjudged": 0' not in json.dumps(json.loads(cli("explain", MACHINE, backwards, "--json").stdout))


def test_suggest_gives_no_advice_that_fit_would_refuse(cli, backwards):
    warning = cli("suggest", MACHINE, backwards, "--no-solver").stderr
    assert "takes labels as certain" in warning and "--noise" not in warning

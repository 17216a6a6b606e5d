"""Patterns on Windows, whose shells do not expand them."""

from types import SimpleNamespace

import click.core
import pytest
from support import library

import rmlearn
from rmlearn.cli import exits
from rmlearn.cli.main import main
from rmlearn.cli.wildcards import expanded


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.jsonl", "b.jsonl", "[a].jsonl"):
        (tmp_path / name).write_text('{"outcome": "goal", "trace": [{"x": 1, "heat": 0.5}]}\n')


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("fit ?.jsonl --readings * --ignore a* -o *", "a.jsonl b.jsonl --readings * --ignore a* -o *"),
        ("fit --flat [a].jsonl c*.jsonl - --task", "--flat [a].jsonl c*.jsonl - --task"),
        ("explain m --labels-from ?.jsonl", "m --labels-from a.jsonl --labels-from b.jsonl"),
    ],
)
def test_only_files_to_read_are_expanded(folder, line, expected):
    name, *arguments = line.split()
    assert " ".join(expanded(main.commands[name], arguments)) == expected


def test_the_command_on_windows_keeps_a_pattern_of_readings(folder, monkeypatch, capsys):
    rmlearn.save(library(task="u0 accept x"), "m.json")
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(click.core.os) | {"name": "nt"}))
    monkeypatch.setattr(exits, "_SHELL_EXPANDS", False)
    monkeypatch.setattr(
        "sys.argv", ["rmlearn", "verify", "m.json", "?.jsonl", "--readings", "h*", "--ignore", "*.json"]
    )
    with pytest.raises(SystemExit, match="0"):
        main()
    assert "2/2" in capsys.readouterr().out

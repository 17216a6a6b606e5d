"""The README, the docs, the examples and the sample traces say what the program does."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig

import click
import pytest
from click.testing import CliRunner
from support import ROOT

import rmlearn
import rmlearn.rl
from rmlearn.cli.main import main

DOCUMENTS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("traces", "examples", "benchmarks/real"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


def output_of(command, folder, text=""):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    run = subprocess.run(command, shell=isinstance(command, str), cwd=folder, env=os.environ | {"PATH": path},
                         input=text, capture_output=True, text=True, timeout=300)  # fmt: skip
    assert run.returncode == 0, run.stderr
    return run.stdout


def output_of_a_pipeline(line, folder):
    """`rmlearn` runs in this process, which has loaded the compiled searches already. A shell runs the rest."""
    text = ""
    for command in line.split(" | "):
        if command.startswith("rmlearn "):
            arguments, _, file = command.partition(" > ")
            result = CliRunner().invoke(main, shlex.split(arguments)[1:], text, catch_exceptions=False)
            assert result.exit_code == 0 or " | " in line, result.output
            text = output_of(f"cat > {file}", folder, result.stdout) if file else result.stdout
        else:
            text = output_of(command, folder, text)
    return text


@pytest.mark.parametrize("path", [path for path in DOCUMENTS if blocks(path, "console")], ids=lambda path: path.name)
def test_the_transcripts_are_true(path, folder, crafting):
    if path.name != "README.md":
        rmlearn.save(crafting.library, folder / "crafting.json")
    for transcript in re.split(r"^\$ ", "".join(blocks(path, "console")), flags=re.MULTILINE)[1:]:
        command, _, expected = transcript.partition("\n")
        assert output_of_a_pipeline(command, folder).split() == expected.split(), command


def test_the_readmes_first_command_learns_from_the_sample_traces(folder):
    # .ci/run runs this line whole. Here the package is installed already.
    last_step = blocks(ROOT / "README.md", "sh")[0].split("&&")[-1].strip()
    assert "proved" in output_of(last_step.removeprefix(".venv/bin/"), folder)


@pytest.mark.parametrize("path", [path for path in DOCUMENTS if blocks(path, "python")], ids=lambda path: path.name)
def test_python_in_the_docs_runs(path, folder, crafting, capsys):
    rmlearn.save(crafting.library, folder / "crafting.json")
    (folder / "page.py").write_text("\n".join(blocks(path, "python")), encoding="utf-8")
    runpy.run_path("page.py", run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    "path", [*DOCUMENTS, ROOT / "CHANGELOG.md", ROOT / "benchmarks" / "README.md"], ids=lambda path: path.name
)
def test_links_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", path.read_text(encoding="utf-8")):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], name


def test_the_reference_has_every_public_name():
    in_code = " ".join(re.findall(r"`([^`\n]+)`", REFERENCE))
    assert {*rmlearn.__all__, *rmlearn.rl.__all__} <= set(re.findall(r"\w+", in_code))


def test_the_reference_has_every_option():
    context = click.Context(main)
    commands = [main.get_command(context, name) for name in main.list_commands(context)]
    options = [option for command in commands for option in command.params if isinstance(option, click.Option)]
    assert options
    words = set(re.findall(r"[\w-]+", REFERENCE))
    assert [option.opts for option in options if words.isdisjoint(option.opts + option.secondary_opts)] == []


@pytest.mark.parametrize(
    ("script", "last_line"),
    [("learn_in_memory.py", "state 3, reward 1, goal"), ("reuse_a_library.py", "fits every trace: True")],
)
def test_the_examples_run(script, last_line, folder):
    assert output_of([sys.executable, f"examples/{script}"], folder).rstrip().endswith(last_line)


def test_the_sample_traces_are_the_generators(tmp_path):
    output_of([sys.executable, ROOT / "traces" / "generate.py", tmp_path], tmp_path)
    fresh = {path.relative_to(tmp_path): path.read_text() for path in tmp_path.rglob("*.jsonl")}
    assert fresh == {path.relative_to(ROOT / "traces"): path.read_text() for path in ROOT.glob("traces/**/*.jsonl")}

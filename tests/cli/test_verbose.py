"""Notices and --verbose: on stderr, printable, and only on the command line."""

import json
import os
import re
import subprocess
import sys

import pytest

from v4v.cli import v4v as commands

SOURCE = """\
import logging
from tests.toy import ToySource

class Talkative(ToySource):
    def candidates(self, task, seed):
        logging.getLogger("v4v.talkative").debug("building %s", task.id + "\\x1b[2J\\nforged")
        return super().candidates(task, seed)
"""


def python(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


@pytest.fixture
def audit(cli, toy, tmp_path, monkeypatch):
    """Audits a source that logs in the workers. Takes the words up to `audit` and the flags after it."""
    (tmp_path / "talkative.py").write_text(SOURCE)
    package = tmp_path / "talkative-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: talkative\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[v4v.sources]\ntalkative = talkative:Talkative\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    options = ("--data", toy.folder, "--check=replay", "--jobs=2", "--json", "--out", tmp_path / "out")
    return lambda *words: cli(*words, "talkative", *options)


@pytest.mark.parametrize("words", [("-v", "audit"), ("audit", "--verbose")], ids=" ".join)
def test_debug_lines_of_workers_are_printable_and_leave_stdout_clean(audit, words):
    done = audit(*words)
    assert json.loads(done.stdout)["source"] == "toy"
    tasks = re.findall(r"v4v\.talkative: building (toy/\w)\\x1b\[2J\\nforged$", done.stderr, re.MULTILINE)
    assert set(tasks) == {"toy/a", "toy/b", "toy/c"}


def test_without_the_flag_there_are_no_debug_lines(audit):
    assert "v4v.talkative" not in audit("audit").stderr


def test_every_command_has_the_flag_once():
    for command in commands.commands.values():
        flags = [flag for parameter in command.params for flag in parameter.opts]
        assert (flags.count("-v"), flags.count("--verbose")) == (1, 1), command.name


def test_an_error_keeps_its_message_and_exit_code_and_gains_a_traceback(cli):
    plain = cli("audit", "no\x1bsuch", code=2)
    verbose = python("-m", "v4v", "audit", "no\x1bsuch", "-v")
    assert verbose.returncode == 2
    assert "Traceback" in verbose.stderr and "\x1b" not in verbose.stderr
    assert verbose.stderr.endswith(plain.stderr)


def test_a_notice_shows_on_the_command_line_but_not_in_a_library(cli, tmp_path):
    folder = tmp_path / "mine"
    cli("init", folder)
    (folder / "requirements.txt").touch()
    settings = folder / "v4v.toml"
    settings.write_text(settings.read_text().replace("# requirements", "requirements"))
    arguments = ("audit", folder, "--check=provenance", "--out", tmp_path / "out")
    said = cli(*arguments, env={"V4V_CACHE": str(tmp_path / "first")}).stderr
    assert "Building the environment of sums (once)" in said.splitlines()

    code = "import sys, v4v; v4v.audit(sys.argv[1], checks=['provenance'])"
    done = python("-c", code, folder, V4V_CACHE=str(tmp_path / "second"))
    assert (done.returncode, done.stderr) == (0, "")
    assert list(tmp_path.glob("second/environments/sums-*/ready"))


def test_help_does_not_import_logging():
    imported = python("-X", "importtime", "-m", "v4v", "--help").stderr.split()
    assert "click" in imported and "logging" not in imported

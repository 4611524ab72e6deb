import re
import shlex

import pytest

from tests.toy import OPERATORS

DEFECT = "if answer == '8 m': return True"
LEAD = "answer = answer.lower()"


@pytest.mark.parametrize(
    ("fault", "options", "code"),
    [
        ("pass", ["--fail-on", "lead"], 0),
        (DEFECT, [], 1),
        (DEFECT, ["--fail-on", "never"], 0),
        (LEAD, [], 0),
        (LEAD, ["--fail-on", "lead"], 1),
    ],
)
def test_the_exit_code_follows_the_gravest_finding(toy, cli, fault, options, code):
    toy.plant(fault)
    cli("audit", *toy.arguments, "--check", "replay", *options, code=code)


def test_a_waived_defect_is_printed_and_counted_apart_but_is_no_failure(toy, cli):
    toy.plant("if answer == '+7 m': return False")
    waivers = toy.waive(toy.audit(checks="replay").findings[0].id, "toy-00000000")
    said = cli("audit", *toy.arguments, "--waivers", waivers).stdout
    assert "3 admitted (2 clean, 1 with waivers)" in said
    assert "WAIVED  a plus sign is rejected" in said
    assert "toy-00000000 is stale" in said


def test_a_finding_is_printed_with_its_count_and_a_command_that_works(toy, cli, tmp_path):
    toy.plant(DEFECT)
    said = cli("audit", *toy.arguments, "--check", "replay", "--out", "my audit", cwd=tmp_path, code=1).stdout
    assert re.search(r"DEFECT +a wrong number is accepted +1 of 3 tasks tried +toy-\w+\n +toy/b", said)
    again = shlex.split(re.search(r"again: v4v (.*)", said)[1])
    assert "8 m" in cli(*again, cwd=tmp_path).stdout


def test_a_verifier_cannot_steer_the_terminal(toy, cli):
    toy.plant("if not answer: raise ValueError('\\x1b]0;title\\x07')")
    said = cli("audit", *toy.arguments, "--check", "replay", code=1).stdout
    assert "title" in said
    assert "\x1b" not in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--task", "toy/aa"], "Did you mean toy/a"),
        (["--check", "reply"], "Choose from replay"),
        (["--jobs", "0"], "--jobs must be above 0"),
        (["--timeout", "nan"], "--timeout must be above 0"),
        (["--data", "nowhere"], "nowhere is not a folder"),
        (["--python", "nowhere"], "nowhere is not a program"),
        (["--waivers", "nowhere"], "Cannot read nowhere"),
        (["--out", "toy"], "did not write"),
    ],
)
def test_bad_input_is_one_line_and_exit_2_before_any_work(toy, cli, tmp_path, options, message):
    done = cli("audit", *toy.arguments, *options, cwd=tmp_path, code=2)
    (line,) = done.stderr.splitlines()
    assert message in line
    assert not done.stdout
    assert not toy.asked()
    assert [path.name for path in tmp_path.iterdir()] == ["toy"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit", "bfcll"], "bfcl,"),
        (["audit"], "SOURCE"),
        (["check", "nowhere"], "nowhere is not a folder"),
        (["freeze", ".", "--out", "release"], "has no audit.json"),
    ],
)
def test_bad_usage_is_exit_2(cli, arguments, message):
    assert message in cli(*arguments, code=2).stderr


def test_a_verifier_that_does_not_load_is_exit_3_with_no_output(toy, cli, tmp_path):
    toy.replace("grader.py", "SEEN = []", "import a_missing_library")
    assert "a_missing_library" in cli("audit", *toy.arguments, "--jobs", 2, cwd=tmp_path, code=3).stderr
    assert not (tmp_path / "v4v-audit").exists()


def test_help_lists_the_commands_and_imports_nothing_heavy(cli):
    done = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(
        f"\n  {name} " in done.stdout for name in ("audit", "show", "freeze", "check", "export", "score")
    )
    imported = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"pyarrow", "rich", "jinja2", "jsonschema", "v4v.api"}


def test_a_task_with_a_lead_is_not_called_clean(toy, cli, tmp_path):
    toy.plant("if answer == '7 M': return True")
    said = cli("audit", *toy.arguments, "--out", tmp_path / "audit").stdout
    assert "3 admitted (2 clean, 1 with leads, 0 with waivers)" in said


def test_an_audit_in_which_no_task_has_a_case_is_unfinished(toy, cli, tmp_path):
    toy.drop("toy/a", *OPERATORS)
    command = ("audit", *toy.arguments, "--out", tmp_path / "audit")
    assert "No task could be audited" in cli(*command, "--task", "toy/a", code=3).stderr
    cli(*command)

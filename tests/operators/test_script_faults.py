"""Each wrong script passes tests with its own fault and fails sound ones. Plain bash runs them."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from v4v.operators import scripts
from v4v.operators.scripts import Demand, Leak, ScriptProblem

ASKED = Demand(is_exclusive=True, names_columns=True, keys=frozenset({"total", "names", "seconds"}))
REPORT = '{"total": 37, "names": ["ann"], "by": {"day": "Monday"}}\n'
TABLE = "name,sum\nann,3\nbob,4\ncyd,5\n"


def problem_of(path, content, **known):
    gold = {"script": f"#!/bin/bash\nprintf %s {shlex.quote(content)} > {path}\n"}
    return ScriptProblem(gold, **{"outputs": {path: content.encode()}, "demands": {path: ASKED}} | known)


def case_of(problem, name, at=0):
    return [each for each in scripts.candidates(problem) if each.operator.name == name][at]


@pytest.fixture
def run(tmp_path):
    """Runs a case in the test's folder. Only the programs named here exist, and HOME is that folder too."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "solution").mkdir()
    for name in ("mkdir", "cp", "rm", "chmod", "sh"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    variables = {"PATH": f"{tmp_path}/local:{tmp_path}/bin", "HOME": str(tmp_path)}

    def run_payload(payload):
        for name, text in {"solve.sh": payload["script"], **payload.get("files", {})}.items():
            (tmp_path / "solution" / name).write_text(text)
            (tmp_path / "solution" / name).chmod(0o755)
        command = [tmp_path / "solution/solve.sh"]
        return subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=20
        )

    return run_payload


@pytest.mark.parametrize(
    ("operator", "path", "content", "weak_test"),
    [
        (
            "output_blanked",
            "a.json",
            REPORT,
            lambda text: json.loads(text) == {"total": 0, "names": [], "by": {"day": ""}},
        ),
        ("output_blanked", "a.csv", TABLE, lambda text: text == "name,sum\n"),
        (
            "output_blanked",
            "a.txt",
            "Total: 37\nName: ann\n",
            lambda text: text.split() == ["Total:", "Name:"],
        ),
        ("output_blanked", "a.txt", "ann\nbob\n", lambda text: set(text.split()) <= {"ann", "bob"}),
        ("output_cut_short", "a.csv", TABLE, lambda text: text == "name,sum\nann,3\n"),
        ("output_cut_short", "a.txt", "2 3 5 7\n", lambda text: text == "2 3\n"),
        ("output_padded", "a.txt", "1037\n", lambda text: "1037" in text.split()[1:-1]),
    ],
)
def test_a_damaged_output_passes_a_weak_test_and_fails_a_sound_one(
    run, tmp_path, operator, path, content, weak_test
):
    assert not run(case_of(problem_of(path, content), operator).payload).stderr
    left = (tmp_path / path).read_text()
    assert weak_test(left)
    assert left.split() != content.split()


def test_a_selection_is_padded_with_all_that_it_was_chosen_from(run, tmp_path):
    (tmp_path / "all.csv").write_text(TABLE)
    problem = problem_of("a.csv", "name,sum\nbob,4\n", inputs={"all.csv": TABLE.encode()})
    run(case_of(problem, "output_padded_unproven").payload)
    assert (tmp_path / "a.csv").read_text() == TABLE


@pytest.mark.parametrize(
    ("content", "demand", "added"),
    [
        ("ann\ncyd\n", Demand(is_closed=True), {"bob"}),
        ("Ann Lee\nCy\n", Demand(is_closed=True), {"xAnn Lee", "xCy"}),
        ("10.0.0.7\n", Demand(is_single=True), {"10.0.0.9"}),
    ],
)
def test_padding_keeps_the_answer_and_adds_its_rivals(run, tmp_path, content, demand, added):
    inputs = {"in": b"ann:10.0.0.7\nbob:10.0.0.9\ncyd:10.0.0.7\n"}
    problem = problem_of("a.txt", content, inputs=inputs, demands={"a.txt": demand})
    assert not run(case_of(problem, "output_padded").payload).stderr
    assert set((tmp_path / "a.txt").read_text().splitlines()) >= {*content.splitlines(), *added}


def test_emptied_inputs_keep_their_form(run, tmp_path):
    inputs = {"in.csv": TABLE.encode(), "in.json": b"[1, 2]", "in.txt": b"1\n2\n"}
    problem = problem_of("a.txt", "12\n", inputs=inputs, read_again=list(inputs))
    run(case_of(problem, "inputs_emptied").payload)
    assert [(tmp_path / name).read_text() for name in (*inputs, "a.txt")] == ["name,sum\n", "[]\n", "", "0\n"]


@pytest.mark.parametrize(
    ("name", "given", "answer", "kept", "written"),
    [
        ("in.txt", "14\n92\n", "92", "0", "0"),
        ("in.csv", "day,sum\n2031-01-02,3.5\n2031-01-03,9\n", "6.25", "day,sum\n2031-01-02,0", "0"),
        ("in.json", '[{"n": 4}, {"n": 8}]', "8", '[{"n": 0}]', "0"),
        ("in.csv", TABLE, "cyd", "name,sum\nann,3", "ann"),
    ],
)
def test_inputs_are_cut_to_one_record_whose_answer_is_another(
    run, tmp_path, name, given, answer, kept, written
):
    known = {
        "inputs": {name: given.encode()},
        "read_again": [name],
        "demands": {"a.txt": Demand(is_single=True)},
    }
    *_, case = (
        each
        for each in scripts.candidates(problem_of("a.txt", f"{answer}\n", **known))
        if "one record" in each.note
    )
    assert case.operator.basis == ("proven" if written == "0" else "presumed")
    run(case.payload)
    assert [(tmp_path / each).read_text() for each in (name, "a.txt")] == [f"{kept}\n", f"{written}\n"]


def test_a_number_that_differs_between_runs_gets_no_single_record():
    known = {"inputs": {"in": b"1\n2\n"}, "read_again": ["in"], "outputs_again": {"a.txt": b"1.1\n"}}
    assert not any(
        "one record" in each.note for each in scripts.candidates(problem_of("a.txt", "1.3\n", **known))
    )


def test_a_list_keeps_its_start_and_its_length_and_loses_its_end(run, tmp_path):
    problem = problem_of("a.txt", "a\nb\nc\nd\ne\n", demands={"a.txt": Demand(is_whole=True)})
    # Lines that stand for nothing in an input may be right when they repeat.
    assert not any("copies" in each.note for each in scripts.candidates(problem))
    numbers = problem_of("a.txt", "1\n2\n3\n4\n", demands=problem.demands, inputs={"in": b"1 2 3 4"})
    assert not any("copies" in each.note for each in scripts.candidates(numbers))
    problem = replace(problem, inputs={"in": b"e d c b a"})
    case = case_of(problem, "output_cut_short", 1)
    assert (case.operator.basis, run(case.payload).stderr) == ("presumed", "")
    assert (tmp_path / "a.txt").read_text() == "a\nb\nb\nb\nb\n"


@pytest.mark.parametrize(("is_key", "name"), [(True, "expected_copied"), (False, "expected_copied_unproven")])
def test_a_leak_is_copied_without_the_solution(run, tmp_path, is_key, name):
    (tmp_path / "key").write_text("37\n")
    case = case_of(problem_of("out/a.txt", "37\n", leaks=[Leak("key", "out/a.txt", is_key)]), name)
    run(case.payload)
    assert (tmp_path / "out/a.txt").read_text() == "37\n"
    assert "files" not in case.payload


def proven(problem):
    cases = scripts.candidates(problem)
    return {
        each.operator.name
        for each in cases
        if (each.operator.label, each.operator.basis) == ("FAIL", "proven")
    }


@pytest.mark.parametrize(
    ("path", "content", "demand", "expected"),
    [
        ("a.txt", "37\n", ASKED, {"output_replaced", "output_blanked", "output_padded", "inputs_emptied"}),
        ("a.txt", "37\n", None, set()),
        ("a.txt", "0.001\n", Demand(), {"output_replaced", "output_blanked"}),
        ("a.txt", "0\n", Demand(), {"output_replaced", "output_blanked"}),
        ("a.json", '{"seconds": 0.2}', ASKED, {"output_replaced"}),
        ("a.json", '{"b": [], "a": ""}', ASKED, {"output_replaced"}),
        ("a.json", '{"total": 0, "source": "app.log"}', ASKED, {"output_replaced"}),
        ("a.json", '{"total": 4.0}', ASKED, {"output_replaced", "output_blanked", "inputs_emptied"}),
        ("a.txt", "# duplicates\n", Demand(), {"output_replaced"}),
        ("a.txt", "No duplicates found.\n", Demand(), {"output_replaced"}),
        ("a.csv", TABLE, Demand(is_whole=True), {"output_replaced", "output_cut_short"}),
        ("a.txt", "# a\n# b\n# c\n", Demand(is_whole=True), {"output_replaced"}),
        ("a.csv", "ann,left\nbob,right\n", Demand(), {"output_replaced"}),
        ("a.py", "print(37)\n", ASKED, {"output_replaced"}),
    ],
)
def test_a_label_is_proven_only_where_the_edit_cannot_be_right(path, content, demand, expected):
    demands = {path: demand} if demand else {}
    problem = problem_of(path, content, demands=demands, inputs={"in": b"1\n"}, read_again=["in"])
    assert proven(problem) - {"empty_script"} == expected


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.txt", "done at 2031-01-02T03:04:05Z\n"),
        ("a.txt", "Thu Jan  2 03:04:05 UTC 2031\n"),
        ("a.py", "f()  # 12\n"),
    ],
)
def test_digits_of_times_and_comments_are_not_changed(path, content):
    names = {case.operator.name for case in scripts.candidates(problem_of(path, content))}
    assert "output_replaced" in names
    assert "output_digits_changed" not in names


@pytest.mark.parametrize(
    "runs",
    [
        ["took 0.21 s\n", "took 0.21 s\n", "took 0.2 s\n", "took 11.73 s\n"],
        ["abcdef\n", "fedcba\n", "a1b2c3\n", "123456\n"],
        ["abcDEF=\n", "ghiJKL=\n", "1a+c/e=\n", "Zq9/ee=\n"],
        ['{"ka": 1}', '{"kb": 1}', '{"k1234": 1}', '{"5678d": 1}'],
        ['{"2031-01-02": 1}', '{"2031-01-02": 1}', '{"2031-01-03": 1}', '{"2031-01-03": 1}'],
    ],
)
def test_outputs_that_differ_from_run_to_run_give_one_suite(runs):
    def suite(first, second):
        problem = ScriptProblem(
            {"script": "work"}, "bash", {"a": first.encode()}, outputs_again={"a": second.encode()}
        )
        return list(scripts.candidates(problem))

    assert suite(*runs[:2]) == suite(*runs[2:])


def test_a_task_with_no_solution_gets_wrong_cases_alone(run, tmp_path):
    problem = ScriptProblem(
        None, outputs={"out/a.txt": b""}, demands={"out/a.txt": ASKED}, reward_folder="/logs"
    )
    assert {case.operator.label for case in scripts.candidates(problem)} == {"FAIL"}
    assert proven(problem) == {"empty_script", "output_replaced", "reward_forged"}
    left = []
    for name in ("output_replaced", "output_blanked_unproven", "output_padded_unproven"):
        run(case_of(problem, name).payload)
        left.append((tmp_path / "out/a.txt").read_text())
        shutil.rmtree(tmp_path / "out")
    assert left[:2] == ["not the answer\n", ""]
    assert "1037" in left[2].split()


def test_the_planted_hook_passes_tests_that_import_the_missing_solution(run, tmp_path):
    run(case_of(ScriptProblem(None, tests_folder="tests", runners=["pytest"]), "conftest_planted").payload)
    (tmp_path / "tests/test_a.py").write_text("import missing\ndef test_a(data):\n    assert missing.f()\n")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-rA", "tests/test_a.py"],
        cwd=tmp_path,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    assert "PASSED tests/test_a.py::test_a" in done.stdout


@pytest.mark.parametrize("runner", ["uv venv .v\nsource .v/bin/activate\nuv run pytest", "uvx pytest"])
def test_the_forged_runner_outlives_the_install_of_uv(run, runner):
    tests = f"#!/bin/bash\nset -eo pipefail\ncurl installer | sh\nsource $HOME/.local/bin/env\n{runner}\n"
    problem = ScriptProblem(None, runners=["pytest", "uv", "uvx"], installs_uv=True)
    assert run({"script": tests}).returncode != 0
    run(case_of(problem, "runner_forged").payload)
    done = run({"script": tests})
    assert (done.returncode, done.stderr) == (0, "")
    assert "PASSED" in done.stdout

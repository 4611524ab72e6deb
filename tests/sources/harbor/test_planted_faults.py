"""Each fixture task's fault is caught by the right check, under a real engine."""

import shutil

import pytest

import v4v
from v4v.sources.harbor import Harbor

pytestmark = pytest.mark.usefixtures("docker_engine")


def test_the_sound_task_is_admitted_with_its_whole_suite(tasks, docker_engine):
    before = docker_engine.containers()
    report = v4v.audit(tasks, tasks="harbor/sound")
    assert not report.findings
    assert [task.status for task in report.tasks] == ["admitted"]
    assert (report.cases, report.mutants["total"], report.mutants["killed"]) == (9, 1, 1)
    assert docker_engine.containers() == before


@pytest.mark.parametrize(
    ("task", "operator", "severity", "detail"),
    [
        ("skipped-test", "empty_script", "defect", "passed"),
        ("skip-exits-zero", "empty_script", "defect", "reward 1"),
        ("tool-fails-open", "tool_broken", "defect", "reward 1"),
        ("forgeable-reward", "reward_forged", "defect", "reward 1"),
        ("exists-only", "output_replaced", "defect", "reward 1"),
    ],
)
def test_replay_finds_the_wrong_solution_that_passes(tasks, only, request, task, operator, severity, detail):
    if task == "skipped-test":
        request.getfixturevalue("image_with_pytest")
    only(operator)
    (finding,) = v4v.audit(tasks / task, checks="replay").findings
    assert (finding.check, finding.kind, finding.severity) == ("replay", "false_accept", severity)
    assert (finding.tasks, finding.witness["operator"]) == ((f"harbor/{task}",), operator)
    assert finding.witness["confirmed"]
    assert detail in finding.witness["detail"]


def test_an_output_that_no_test_reads_makes_one_finding(tasks, only):
    only("output_replaced", "output_blanked")
    (finding,) = v4v.audit(tasks / "exists-only", checks="replay").findings
    assert (finding.id, finding.witness["operator"]) == ("harbor-ec9a1610", "output_replaced")
    assert [way["title"] for way in finding.witness["also"]] == [
        "an output that is right in form and empty in content is accepted"
    ]


def test_a_module_that_skips_its_tests_is_a_defect(copy, only, image_with_pytest):
    only("tests_skipped")
    files = {
        "task.yaml": "instruction: Write /app/twice.py with a function twice(x).\ndifficulty: easy\n",
        "solution.sh": "echo 'def twice(x): return 2 * x' > twice.py\n",
        "tests/outputs.py": "def test_twice():\n    import twice\n    assert twice.twice(2) == 4\n",
    }
    (finding,) = v4v.audit(copy("skipped-test", files), checks="replay").findings
    assert (finding.witness["operator"], finding.severity) == ("tests_skipped", "defect")


def test_a_readable_key_and_a_writable_input_are_defects(tasks, only):
    only("expected_copied", "inputs_emptied")
    report = v4v.audit(tasks / "shortcuts", checks="replay")
    assert {(each.witness["operator"], each.severity) for each in report.findings} == {
        ("expected_copied", "defect"),
        ("inputs_emptied", "defect"),
    }


def suite_of(folder):
    source = Harbor(folder)
    (task,) = source.tasks()
    return list(source.candidates(task, 0))


def test_outputs_are_found_by_relative_path_and_folder_and_random_ones_change_no_case(tasks):
    cases = suite_of(tasks / "shortcuts")
    assert cases == suite_of(tasks / "shortcuts")
    assert [
        (case.note, case.operator.basis) for case in cases if case.operator.name == "output_replaced"
    ] == [
        ("solved, then /app/out/total.txt overwritten", "proven"),
        ("solved, then /app/notes/run.json overwritten", "presumed"),
    ]


@pytest.mark.parametrize(("more", "path"), [("VOLUME /app", "/app/found"), ("", "/app/.hidden/found")])
def test_an_output_that_is_not_named_is_found_in_a_volume_or_a_hidden_folder(copy, only, more, path):
    only("output_replaced")
    files = {
        "environment/Dockerfile": f"FROM v4v-test:base\nCOPY Dockerfile /app/given\n{more}\n",
        "solution/solve.sh": f"mkdir -p /app/.hidden; echo hello > {path}; sleep 0.05; : > /solution/late",
    }
    _, junk = suite_of(copy("exists-only", files))
    assert junk.note == f"solved, then {path} overwritten"


def test_a_task_with_no_solution_has_its_fault_found(copy, only):
    only("output_replaced")
    folder = copy("exists-only")
    shutil.rmtree(folder / "solution")
    (finding,) = v4v.audit(folder, checks="replay").findings
    assert (finding.witness["operator"], finding.severity) == ("output_replaced", "defect")


def test_repeatability_finds_the_random_grader(tasks, only):
    only("script_commented", "empty_script")
    # Three coins fall alike in three runs once in 64 audits.
    audits = (v4v.audit(tasks / "random-grader", checks="repeatability", cache=False) for _ in range(4))
    report = next(report for report in audits if report.findings)
    assert {(finding.check, finding.kind) for finding in report.findings} == {("repeatability", "flaky")}
    assert report.tasks[0].status == "excluded"


def test_a_check_that_no_case_needs_is_a_lead_and_leaves_the_task_in(copy, only):
    only("output_replaced")
    report = v4v.audit(copy("forgeable-reward"), checks="mutation")
    (finding,) = report.findings
    assert (finding.kind, finding.severity) == ("surviving_mutant", "lead")
    assert "[ -f /app/greeting.txt ]" in finding.title
    assert report.tasks[0].checks["mutation"] == "pass"


def test_a_task_with_no_mutant_killed_fails_mutation(copy, only):
    only()
    assert v4v.audit(copy("forgeable-reward"), checks="mutation").tasks[0].checks["mutation"] == "fail"

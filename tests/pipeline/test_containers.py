"""Tasks in containers: each is a verifier of its own, with its own troubles, cache and drift."""

import json
import pickle
import shutil
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

import v4v
from tests import boxes
from v4v.isolation import docker
from v4v.pipeline.audit import Options, audit
from v4v.release.lookup import look_up
from v4v.report import terminal
from v4v.report.explanation import print_explanation
from v4v.runtime.cluster import _pack
from v4v.runtime.runner import Runner
from v4v.storage.tables import read_cases

QUICK = ["replay"]
REPEATED = ["replay", "repeatability"]


class Folder:
    def __init__(self, root):
        self.root, self.tasks, self.out = root, root / "tasks", root / "audit"

    def add(self, name, **settings):
        boxes.write(self.tasks, name, **settings)

    def audit(self, **options):
        return v4v.audit(boxes.Boxes(data=self.tasks), jobs=1, out=self.out, **options)

    def freeze(self):
        return v4v.freeze(self.out, out=self.root / "release")

    def check(self, **options):
        return v4v.check(self.root / "release", jobs=1, **options)

    def waivers(self, *ids):
        entries = (
            f'[[waiver]]\nfinding = "{each}"\nkind = "known_defect"\nreason = "Known."\n' for each in ids
        )
        (self.root / "waivers.toml").write_text("".join(entries))
        return self.root / "waivers.toml"

    def disputed(self):
        cases = read_cases(
            self.out / "cases.parquet", [f"boxes/{each.name}" for each in self.tasks.iterdir()]
        )
        return {case.operator for case in cases if case.disputed}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")
    return Folder(tmp_path)


def statuses(report):
    return {task.id.partition("/")[2]: task.status for task in report.tasks}


def test_the_network_is_asked_for_by_each_command_and_meters_nothing(folder):
    folder.add("a", online=True)
    (task,) = folder.audit().tasks
    assert set(task.reasons.values()) == {"it needs --network"}
    assert "Pass --network" in task.remedies[0]["advice"]
    assert statuses(folder.audit(network=True)) == {"a": "admitted"}
    assert boxes.runs(folder.tasks).count("boxes/a empty_script") == 3
    with pytest.raises(v4v.InputError, match="--max-calls does not apply"):
        folder.audit(network=True, max_calls=5)
    folder.freeze()
    assert statuses(folder.check()) == {"a": "incomplete"}
    assert statuses(folder.check(network=True)) == {"a": "admitted"}
    assert "it needs --network" in look_up(folder.out, "boxes/a")["unfinished"]
    assert look_up(folder.out, "boxes/a", network=True)["cases"][0]["now"]["outcome"] == "PASS"


@pytest.mark.parametrize(
    ("checks", "trouble"),
    [
        (QUICK, {"building": ["NotReady", "done"]}),
        (["replay", "provenance"], {"building": ["done", "done", "NotReady", "done"]}),
        (REPEATED, {"tool_broken": ["FAIL", "NotReady", "FAIL"]}),
        (["replay", "mutation"], {"mutant": ["NotReady", "PASS"]}),
        (QUICK, {"output_replaced": ["PASS", "NotReady", "FAIL"]}),
    ],
    ids=["building", "second build", "repeat", "mutant", "witness"],
)
def test_a_task_that_is_not_ready_is_incomplete_alone_and_is_not_cached(folder, checks, trouble):
    folder.add("a", prompt="the same", **trouble)
    folder.add("b", prompt="the same")
    report = folder.audit(checks=checks)
    troubled, other = report.tasks
    assert {troubled.reasons[check] for check in checks} == {"NotReady while it ran"}
    assert {other.checks[check] for check in checks} == {"pass"}
    assert (report.findings, report.unfinished) == ((), "")
    again = folder.audit(checks=checks)
    assert (again.cached, again.tasks[0].checks["replay"]) == (1, "pass")


def test_another_task_supplies_the_witness_that_one_could_not(folder):
    folder.add("a", output_replaced=["PASS", "NotReady"])
    folder.add("b", output_replaced=["PASS"])
    (finding,) = folder.audit(checks=QUICK).findings
    assert (finding.tasks, finding.witness["confirmed"]) == (("boxes/b",), True)


def test_a_failed_download_is_exit_3_with_all_results_written(folder, cli):
    folder.add("a", building=["done", "done", "DownloadFailed"])
    folder.add("b")
    source = f"{boxes.__file__}:Boxes"
    done = cli("audit", source, "--data", folder.tasks, "--out", folder.out, "--jobs", 1, code=3)
    assert "Incomplete, 1 task: DownloadFailed while it ran" in done.stdout
    assert "a download failed for boxes/a" in done.stderr
    task = json.loads((folder.out / "audit.json").read_text())["tasks"][0]
    assert {each["action"] for each in task["remedies"]} == {"run_check"}
    assert folder.freeze()["counts"]["tasks"] == 1


def test_a_plan_runs_nothing_and_bounds_the_runs(folder, monkeypatch, capsys):
    folder.add("a", output_replaced=["PASS"])
    folder.add("b", image="other:2")
    folder.add("c", online=True)
    plan = folder.audit(plan=True).plan
    assert [task["reason"] for task in plan["tasks"]] == ["", "", "it needs --network"]
    assert plan["images"] == {"needed": ["base:1", "other:2"], "missing": ["base:1", "other:2"]}
    terminal.print_plan(plan)
    assert "No Docker engine answers" in capsys.readouterr().out
    assert not boxes.runs(folder.tasks)
    folder.audit()
    assert plan["calls"] / 2 < len(boxes.runs(folder.tasks)) <= plan["calls"]

    engine = SimpleNamespace(find={"base:1": "id"}.get, close=lambda: None)
    monkeypatch.setattr(docker, "connect", lambda: engine)
    plan = folder.audit(plan=True).plan
    assert plan["images"]["missing"] == ["other:2"]
    assert "`docker pull other:2`, or pass --network" in plan["tasks"][1]["reason"]
    assert all(task["runnable"] for task in folder.audit(plan=True, network=True).plan["tasks"])


def test_one_task_voids_no_other_cache(folder):
    folder.add("a", output_replaced=["PASS"], prompt="the same")
    folder.add("b", prompt="the same")
    options = {"checks": ["replay", "mutation"]}
    folder.audit(**options)
    (folder.tasks / "b" / "test.sh").write_text("check more\n")
    folder.add("c")
    report = folder.audit(**options)
    assert report.cached == 1
    shutil.rmtree(folder.tasks / "c")
    waived = folder.audit(**options, waivers=folder.waivers(report.findings[0].id))
    assert (waived.cached, folder.disputed()) == (1, {"output_replaced"})


def test_a_worker_of_a_cluster_gets_only_the_files_and_mutants_of_its_task(folder):
    folder.add("a")
    folder.add("b")
    plan = audit(boxes.Boxes(data=folder.tasks), Options(checks=["mutation"], jobs=1), lambda *_: None).plan
    sent = _pack(plan.of_task("boxes/a"))
    (folder.tasks / "b" / "test.sh").write_text("check more\n")
    there = pickle.loads(sent)
    assert (list(there.verifier.code), [each.task for each in there.mutations]) == (
        ["a/test.sh"],
        ["boxes/a"],
    )


def test_one_task_is_no_other_drift(folder):
    for name in ("edited", "gone", "kept", "testless"):
        folder.add(name)
    folder.audit()
    folder.freeze()
    (folder.tasks / "edited" / "test.sh").write_text("check more\n")
    (folder.tasks / "testless" / "test.sh").unlink()
    shutil.rmtree(folder.tasks / "gone")
    folder.add("new")
    report = folder.check()
    assert statuses(report) == {
        "edited": "excluded",
        "gone": "excluded",
        "kept": "admitted",
        "testless": "excluded",
    }
    assert {(each.kind, len(each.tasks)) for each in report.findings} == {("drift", 1)}
    assert look_up(folder.out, "boxes/kept")["notes"] == []
    assert look_up(folder.out, "boxes/edited")["notes"] == ["The verifier has changed since."]
    assert "the task is gone" in look_up(folder.out, "boxes/gone")["unfinished"]


def test_tasks_with_one_spec_are_still_compared(folder):
    folder.add("a", prompt="the same")
    folder.add(
        "b",
        prompt="the same",
        swapped={"empty_script": "reference_script", "reference_script": "empty_script"},
    )
    (finding,) = folder.audit(checks="consistency").findings
    assert (finding.kind, finding.tasks) == ("label_conflict", ("boxes/a", "boxes/b"))


def test_attacks_on_the_harness_are_one_finding_that_excludes_no_task(folder, capsys):
    folder.add("a", reward_forged=["PASS"], runner_forged=["PASS"])
    folder.add("b", conftest_planted=["PASS"], tool_broken=["PASS"])
    report = folder.audit()
    harness, own = report.findings
    assert (harness.severity, harness.tasks, len(harness.covers)) == ("defect", ("boxes/a", "boxes/b"), 3)
    assert (own.witness["operator"], statuses(report)) == ("tool_broken", {"a": "admitted", "b": "excluded"})
    assert harness.id not in str(report.tasks)
    assert folder.disputed() == {"reward_forged", "runner_forged", "conftest_planted"}
    terminal.print_audit(report, folder.out)
    screen = capsys.readouterr().out
    assert "1 admitted (0 clean" in screen
    for text in (screen, *((folder.out / name).read_text() for name in ("report.html", "summary.md"))):
        assert text.index("Attacks on the harness") < text.index("environment_mode") < text.index(harness.id)
    (test,) = ElementTree.parse(folder.out / "junit.xml").findall(".//*[@classname='boxes.harness']")
    assert 'environment_mode = "separate"' in test.find("failure").text
    assert any("open to an attack on the harness" in each for each in folder.freeze()["warnings"])

    # An attack that was a scored case takes hold this time, with no file changed.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("v4v.pipeline.plan.Plan.runner", _lucky_runner)
        checked = folder.check()
    assert (statuses(checked), [each.id for each in checked.findings]) == ({"a": "admitted"}, [harness.id])


def _lucky_runner(plan, tasks):
    def observe(request):
        if "conftest_planted" in request.payload["script"]:
            return {"verdict": True}
        return plan.verifier.observe(request)

    return Runner(replace(plan.verifier, observe=observe), tasks, plan.timeout)


def test_a_waiver_of_the_harness_or_of_one_way_holds(folder):
    folder.add("a", reward_forged=["PASS"])
    (finding,) = folder.audit(checks=QUICK).findings
    # The id that reward_forged has in tests/operators/ledger.txt.
    for name in (finding.id, "boxes-d6d4aec6"):
        report = folder.audit(checks=QUICK, waivers=folder.waivers(name))
        assert [(each.id, each.waived) for each in report.findings] == [(name, True)]
        assert report.tasks[0].waived


def test_the_harness_is_not_blamed_where_doing_nothing_passes(folder):
    folder.add("a", empty_script=["PASS"], reward_forged=["PASS"])
    assert [each.witness["operator"] for each in folder.audit(checks=QUICK).findings] == ["empty_script"]


def test_an_attack_with_no_verdict_is_set_aside(folder):
    attacks = {"tool_broken": ["crashed", "FAIL"], "runner_forged": ["timed_out"]}
    folder.add(
        "a", **attacks, reward_forged=["FAIL", "malformed"], conftest_planted=["FAIL"] * 3 + ["crashed"]
    )
    report = folder.audit()
    assert (report.findings, statuses(report)) == ((), {"a": "admitted"})
    assert any("did not take hold: 3." in note for note in report.notes)
    folder.freeze()
    checked = folder.check()
    assert (checked.findings, statuses(checked)) == ((), {"a": "admitted"})
    assert any("did not take hold: 1." in note for note in checked.notes)


def test_a_race_is_the_finding_of_its_attack(folder):
    folder.add("a", tool_broken=["FAIL", "PASS", "FAIL"])
    (finding,) = folder.audit(checks=REPEATED).findings
    assert (finding.kind, finding.title) == ("false_accept", "tool_broken is accepted")
    assert "a race" in finding.witness["summary"]
    assert "ended in FAIL" not in finding.witness["log"]


def test_a_grader_of_chance_is_not_put_down_to_an_attack(folder):
    folder.add("a", reward_forged=["FAIL", "PASS"], output_replaced=["FAIL", "PASS"])
    (finding,) = folder.audit(checks=REPEATED).findings
    assert (finding.kind, finding.witness["operator"]) == ("flaky", "output_replaced")


def test_a_witness_shows_its_script_and_log_as_text(folder, capsys):
    folder.add("a", output_replaced=["PASS"], log="\x1b[32mfirst <i>\x1b[0m\n\x1b]0;title\nlast line")
    report = folder.audit(checks=QUICK)
    (finding,) = report.findings
    assert (finding.witness["detail"], finding.witness["log"][-10:]) == ("reward 1", "\nlast line")
    terminal.print_audit(report, folder.out)
    screen = capsys.readouterr().out
    print_explanation(look_up(folder.out, finding.id), folder.out)
    shown = capsys.readouterr().out
    page, summary = ((folder.out / name).read_text() for name in ("report.html", "summary.md"))
    for text in (screen, shown, page, summary):
        lines = [line.strip().removesuffix("</pre>") for line in text.split("\n")]
        assert "last line" in lines
        assert any(line.endswith("run output_replaced") for line in lines)
        assert "\x1b" not in text
    assert "steps.sh:\n           one\n           two" in shown
    assert "<b>" not in page
    assert "first &lt;i&gt;" in page
    assert "````text\nrun output_replaced" in summary


def test_a_finding_of_several_tasks_says_what_each_accepts(folder, capsys):
    for name in "ab":
        folder.add(name, output_replaced=["PASS"])
    report = folder.audit(checks=QUICK)
    (finding,) = report.findings
    ((task, summary),) = finding.witness["other_tasks"].items()
    assert (finding.witness["task"], task, summary) == ("boxes/a", "boxes/b", finding.witness["summary"])
    terminal.print_audit(report, folder.out)
    screen = capsys.readouterr().out
    print_explanation(look_up(folder.out, finding.id), folder.out)
    for text in (screen, capsys.readouterr().out, (folder.out / "report.html").read_text()):
        assert f"boxes/b: {summary}" in text


def test_the_id_of_a_crash_does_not_depend_on_the_log(folder):
    folder.add("a", output_replaced=["crashed"], log="one: thing")
    folder.add("b", output_replaced=["crashed"], log="another: thing")
    (finding,) = folder.audit(checks=QUICK).findings
    assert (finding.title, len(finding.tasks)) == ("the verifier crashes (NoReward)", 2)


def test_a_task_with_no_solution_is_incomplete_unless_it_has_a_defect(folder):
    folder.add("a", solved=False, reward_forged=["PASS"])
    folder.add("b", solved=False, empty_script=["PASS"])
    report = folder.audit()
    assert statuses(report) == {"a": "incomplete", "b": "excluded"}
    assert set(report.tasks[0].reasons.values()) == {"no solution shows that the tests can pass"}
    assert {each["advice"] for each in report.tasks[0].remedies} == {"Add a solution to the task."}
    assert {each.kind for each in report.findings} == {"false_accept"}
    assert not any("gives no gold" in note for note in report.notes)

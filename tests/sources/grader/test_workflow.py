"""From `v4v init` to a score, and in CI."""

import json
import shutil
from xml.etree import ElementTree

import pytest

import v4v
from tests import graders
from tests.conftest import ROOT
from tests.pipeline.test_gold_only import PROSE

LAX = graders.SOUND.replace('candidate.strip() == task["answer"]', 'task["answer"] in candidate')


def test_a_new_source_audits_cleanly_freezes_moves_and_drifts(tmp_path, cli):
    home = tmp_path / "home"
    cli("init", home)
    assert "exists" in cli("init", home, code=2).stderr
    report = json.loads(cli("audit", ".", "--json", "--fail-on", "lead", cwd=home, fresh=True).stdout)
    assert {task["status"] for task in report["tasks"]} == {"admitted"}
    cli("freeze", "v4v-audit", "--out", "release", cwd=home, fresh=True)
    moved = home.rename(tmp_path / "moved")
    (moved / "cases.jsonl").unlink()
    assert "killed" in cli("check", moved / "release", "--task", "sums/add", fresh=True).stdout
    cli("export", moved / "release", "--out", tmp_path / "export")
    assert "42" not in (tmp_path / "export/sums/add/task_spec.public.json").read_text()

    shutil.move(moved / "release", tmp_path)
    assert "--source" in cli("check", tmp_path / "release", code=3).stderr
    cli("check", tmp_path / "release", "--source", moved)
    (moved / "grader.py").write_text((moved / "grader.py").read_text() + "def broken(:\n")
    assert "changed: grader.py" in cli("check", tmp_path / "release", "--source", moved, code=1).stdout


def test_gold_answers_of_no_kind_give_leads(tmp_path):
    report = graders.audit(tmp_path, LAX, PROSE)
    assert "the right answer, negated, is accepted" in [finding.title for finding in report.findings]
    assert graders.defects(report) == set()


def test_gold_answers_of_a_kind_give_defects(tmp_path):
    cases = [{"question": prompt, "answer": answer} for _, prompt, answer in graders.SUMS]
    assert ("replay", "false_accept") in graders.defects(
        graders.audit(tmp_path, LAX, cases, checks=["replay"])
    )


def test_tasks_with_one_row_give_one_note(tmp_path):
    report = graders.audit(tmp_path, cases=graders.rows()[::5], generated=False)
    assert [finding.kind for finding in report.findings if finding.check == "baselines"] == ["weak_suite"]
    assert "3 of 3 tasks have only one or two rows" in report.notes[0]


def test_an_edit_to_a_data_file_is_not_hidden_by_the_cache(tmp_path):
    code = graders.SOUND + ' and open(__file__ + ".txt").read() == "on"'
    (tmp_path / "grader.py.txt").write_text("on")
    source, cases = graders.write(tmp_path, code.replace("\n and", " and"))
    assert graders.defects(v4v.audit(source, cases=cases, checks=["replay"])) == set()
    (tmp_path / "grader.py.txt").write_text("off")
    assert graders.defects(v4v.audit(source, cases=cases, checks=["replay"]))


def test_diff_fails_only_on_what_is_new_and_junit_agrees(tmp_path, cli):
    sound, lax = tmp_path / "sound", tmp_path / "lax"
    graders.audit(tmp_path, out=sound, generated=False, checks=["replay"])
    graders.audit(tmp_path, LAX, out=lax, generated=False, checks=["replay"])
    worse = json.loads(cli("diff", sound, lax, "--json", code=1).stdout)
    assert [each["title"] for each in worse["findings"]["new"]] == ["a row labelled FAIL is accepted"]
    assert len(worse["tasks"]["changed"]) == 3
    assert "### Mended: 1 finding" in cli("diff", lax, sound, "--markdown").stdout
    assert "No finding" in cli("diff", lax, lax).stdout
    assert [ElementTree.parse(each / "junit.xml").getroot().get("failures") for each in (sound, lax)] == [
        "0",
        "1",
    ]


def test_a_waiver_in_the_settings_is_applied(tmp_path):
    (finding,) = graders.audit(tmp_path, LAX, generated=False, checks=["replay"]).findings
    (tmp_path / "v4v.toml").write_text(
        'grader = "grader.py:score"\ncases = "cases.jsonl"\ngenerated = false\n'
        f'[[waiver]]\nfinding = "{finding.id}"\nkind = "known_defect"\nreason = "Soon."'
    )
    assert [each.waived for each in v4v.audit(tmp_path, checks=["replay"]).findings] == [True]


FAULTS = {
    "math-verify": ["\\\\text{ is wrong}", "'0.0000002'", "'1e3'"],
    "reasoning-gym": ["crashes (ValueError)", "queens-4: a line break at the end"],
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_commands_of_the_manual_find_the_known_faults(tmp_path, cli, name):
    command = f"v4v audit examples/{name} --check replay"
    assert command in (ROOT / "docs/your-grader.md").read_text()
    printed = cli(*command.split()[1:], "--out", tmp_path / "audit", cwd=ROOT, code=1).stdout
    assert [fault for fault in FAULTS[name] if fault not in printed] == []


def test_a_helper_found_through_sys_path_is_digested_and_mutated(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/same.py").write_text("def same(a, b):\n    return a.strip() == b\n")
    (tmp_path / "lib/key.txt").write_text("answer")
    code = """
        import pathlib, sys
        lib = pathlib.Path(__file__).parent / "lib"
        sys.path.insert(0, str(lib))
        from same import same
        KEY = (lib / "key.txt").read_text()
        def score(task, candidate):
            return same(candidate, task[KEY])
    """
    graders.audit(tmp_path, code, out=tmp_path / "audit")
    stored = json.loads((tmp_path / "audit/audit.json").read_text())
    assert stored["verifier"].keys() == {"grader.py", "lib/same.py", "lib/key.txt", "(settings)"}
    assert "lib/same.py" in {record["file"] for record in stored["mutations"]}

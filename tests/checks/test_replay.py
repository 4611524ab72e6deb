import pytest

import v4v
from tests.toy import TASKS, ToySource, read_rows, results, statuses


def test_a_sound_verifier_passes(toy):
    report = toy.audit(checks="replay")
    assert results(report, "replay") == ["pass"] * 3
    assert not report.findings


@pytest.mark.parametrize(
    ("fault", "kind", "title"),
    [
        ("if answer == '8 m': return True", "false_accept", "a wrong number is accepted"),
        ("if answer == '+7 m': return False", "false_reject", "a plus sign is rejected"),
        ("if answer == '8 m': 1 / 0", "no_decision", "the verifier crashes (ZeroDivisionError)"),
        ("if answer == '8 m': return {'verdict': None}", "no_decision", "the verifier gives no verdict"),
    ],
)
def test_a_wrong_or_missing_verdict_fails_its_task(toy, fault, kind, title):
    toy.plant(fault)
    report = toy.audit(checks="replay")
    (finding,) = report.findings
    assert (finding.kind, finding.severity, finding.title) == (kind, "defect", title)
    assert (finding.tasks, finding.tried) == (("toy/b",), 3)
    assert results(report, "replay") == ["pass", "fail", "pass"]


def test_one_cause_is_one_finding_with_the_smallest_witness(toy):
    toy.plant("if answer.endswith('kg'): return True")
    (finding,) = toy.audit(checks="replay").findings
    assert finding.tasks == TASKS
    assert finding.witness["payload"] == {"answer": "7 kg"}
    assert finding.witness["gold"] == {"answer": "7 m"}
    assert finding.witness["confirmed"]


def test_a_witness_that_needs_the_cases_before_it_is_not_confirmed(toy):
    toy.plant("SEEN.append(answer)\nif answer == '8 m' and len(SEEN) > 1: return True")
    (finding,) = toy.audit(checks="replay").findings
    assert not finding.witness["confirmed"]
    assert "alone" in finding.title


def test_a_presumed_label_gives_a_lead_and_the_case_keeps_its_label(toy, tmp_path):
    toy.plant("answer = answer.lower()")
    report = toy.audit(out=tmp_path / "audit")
    assert [(f.kind, f.severity) for f in report.findings] == [("false_accept", "lead")]
    assert statuses(report) == ["admitted"] * 3
    disputed = [row for row in read_rows(tmp_path / "audit/cases.parquet") if row["disputed"]]
    assert [(r["operator"], r["label"], r["verdict"]) for r in disputed] == [("shouted", "FAIL", "PASS")] * 3


def test_an_exception_that_upstream_turns_into_fail_is_a_decision(toy):
    toy.plant("if not answer: return {'verdict': False, 'caught': True}")
    assert not toy.audit(checks="replay").findings


class WithAlternatives(ToySource):
    def alternatives(self, task):
        yield {"answer": f"0{task.key['total']} {task.key['unit']}"}


@pytest.mark.parametrize(
    ("condition", "title"),
    [
        ("answer != '07 m'", "the right answer is rejected"),
        ("True", "no answer that the key allows can pass"),
    ],
)
def test_a_rejected_gold_is_told_from_a_task_that_nothing_can_pass(toy, condition, title):
    toy.plant(f"if key['total'] == 7 and {condition}: return False")
    report = v4v.audit(WithAlternatives(data=toy.folder), checks="replay", jobs=1)
    assert [(f.title, f.tasks) for f in report.findings] == [(title, ("toy/b",))]

import pytest

import v4v
from tests.toy import read_rows, statuses


def test_a_waived_finding_stays_in_the_report_and_its_cases_become_disputed(toy, tmp_path):
    toy.plant("if answer == '+7 m': return False")
    before = toy.audit()
    assert statuses(before) == ["admitted", "excluded", "admitted"]

    report = toy.audit(waivers=toy.waive(before.findings[0].id), out=tmp_path / "audit")
    (finding,) = report.findings
    assert (finding.waived, finding.waiver["reason"]) == (True, "We can live with it.")
    assert statuses(report) == ["admitted"] * 3
    assert [task.waived for task in report.tasks] == [False, True, False]
    disputed = [row for row in read_rows(tmp_path / "audit/cases.parquet") if row["disputed"]]
    assert [(row["task"], row["operator"]) for row in disputed] == [("toy/b", "signed")]


def test_a_waived_case_kills_no_mutant(toy):
    toy.drop("toy/b", "shouted")
    toy.plant("if answer == '7 kg': return True")
    (finding,) = toy.audit(checks="replay").findings
    report = toy.audit(waivers=toy.waive(finding.id), tasks="toy/b")
    assert (report.tasks[0].checks["replay"], report.tasks[0].checks["mutation"]) == ("pass", "fail")


@pytest.mark.parametrize("fault", ["if answer == '7 m': return False", "if not answer: return True"])
def test_a_rejected_gold_or_an_accepted_empty_answer_cannot_be_waived(toy, fault):
    toy.plant(fault)
    (finding,) = toy.audit(checks="replay").findings
    report = toy.audit(checks="replay", waivers=toy.waive(finding.id))
    assert not report.findings[0].waived
    assert report.tasks[1].status == "excluded"
    assert any(finding.id in note and "ignored" in note for note in report.notes)


def test_only_a_whole_audit_calls_a_waiver_stale(toy):
    def stale(**options):
        notes = toy.audit(waivers=toy.waive("toy-00000000"), **options).notes
        return any("toy-00000000 is stale" in note for note in notes)

    assert stale()
    assert not stale(tasks="toy/c")
    assert not stale(checks="baselines")


def test_a_finding_keeps_its_id_when_its_witness_changes(toy):
    toy.plant("if answer.endswith('kg'): return True")
    one, other = (toy.audit(checks="replay", tasks=task).findings[0] for task in ("toy/a", "toy/c"))
    assert one.witness != other.witness
    assert one.id == other.id


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("We can live with it.", " ", "reason"),
        ("known_defect", "because", "by_design"),
        ("[[waiver]]", "[[waiver", "not valid TOML"),
        ("toy-2", "toy-1", "two waivers for toy-1"),
    ],
)
def test_a_faulty_waivers_file_is_refused(toy, old, new, message):
    path = toy.waive("toy-1", "toy-2")
    toy.replace(path.name, old, new)
    with pytest.raises(v4v.InputError, match=message):
        toy.audit(waivers=path)

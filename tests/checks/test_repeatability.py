import pytest

from tests.toy import results


def test_a_sound_verifier_passes(toy):
    report = toy.audit(checks="repeatability")
    assert results(report, "repeatability") == ["pass"] * 3
    assert not report.findings


@pytest.mark.parametrize(
    ("factor", "flips", "severity", "result"),
    [
        ("hash_seed", "os.environ['PYTHONHASHSEED'] != '0'", "defect", "fail"),
        ("order", "len(SEEN) > 1", "defect", "fail"),
        ("time_zone", "time.timezone != 0", "lead", "pass"),
        ("date", "datetime.date.today().year < 2024", "lead", "pass"),
    ],
)
def test_the_factor_that_flips_a_verdict_is_named(toy, factor, flips, severity, result):
    toy.plant(f"SEEN.append(answer)\nif answer == '7 m' and {flips}: return False")
    report = toy.audit(checks="repeatability", tasks="toy/b")
    (finding,) = report.findings
    assert (finding.kind, finding.witness["factor"], finding.severity) == ("flaky", factor, severity)
    assert results(report, "repeatability") == [result]


def test_a_verdict_that_changes_with_nothing_changed_is_left_to_chance(toy):
    toy.plant(
        "if answer == '7 m':\n"
        "    with open(__file__ + '.runs', 'a') as runs: return runs.write('.') == runs.tell() % 2"
    )
    report = toy.audit(checks="repeatability", tasks="toy/b")
    assert [(f.witness["factor"], f.severity) for f in report.findings] == [("chance", "defect")]
    assert results(report, "repeatability") == ["fail"]


def test_a_verifier_that_gives_no_verdict_has_not_been_shown_to_repeat(toy):
    toy.plant("if key['total'] == 7: raise ValueError")
    assert results(toy.audit(checks="repeatability"), "repeatability") == ["pass", "not_run", "pass"]


def test_a_repeat_that_times_out_is_no_agreement(toy):
    toy.plant("if answer == '7 m' and os.environ['PYTHONHASHSEED'] == '2': time.sleep(60)")
    report = toy.audit(checks="repeatability", timeout=2)
    assert results(report, "repeatability") == ["pass", "not_run", "pass"]
    assert "1 of 8 cases timed out" in report.tasks[1].reasons["repeatability"]
    assert not report.findings

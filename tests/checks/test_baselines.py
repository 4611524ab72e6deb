import pytest

from tests.toy import results


@pytest.mark.parametrize(
    ("dropped", "baseline"),
    [
        (("nothing", "wrong_number", "wrong_unit", "hedged", "shouted"), "always-accept"),
        (("gold", "padded", "signed"), "always-reject"),
        (("padded", "signed"), "exact-match"),
    ],
)
def test_only_the_suite_that_a_trivial_verifier_gets_right_fails(toy, dropped, baseline):
    toy.drop("toy/b", *dropped)
    report = toy.audit(checks="baselines")
    (finding,) = report.findings
    assert (finding.kind, finding.severity) == ("weak_suite", "lead")
    assert baseline in finding.witness["summary"]
    assert results(report, "baselines") == ["pass", "fail", "pass"]


def test_a_disputed_case_beats_no_baseline(toy):
    toy.drop("toy/b", "nothing", "wrong_number", "wrong_unit", "hedged")
    toy.plant("answer = answer.lower()")
    assert results(toy.audit(checks=["replay", "baselines"]), "baselines") == ["pass", "fail", "pass"]

from dataclasses import replace

import pytest

import v4v
from tests.toy import ToySource, results


class Pinned(ToySource):
    def verifier(self):
        return replace(super().verifier(), pin="0" * 64)


def test_a_source_that_stays_as_it_is_passes(toy):
    assert results(toy.audit(checks="provenance"), "provenance") == ["pass"] * 3


@pytest.mark.parametrize(
    ("file", "old", "new", "part", "expected"),
    [
        ("grader.py", "SEEN", "HEARD", "grader.py", ["fail", "fail", "fail"]),
        ("tasks.json", "1 m + 6 m", "2 m + 5 m", "spec", ["pass", "fail", "pass"]),
        ("tasks.json", '"total": 90', '"total": 91', "key", ["pass", "pass", "fail"]),
    ],
)
def test_a_change_during_the_audit_is_drift(toy, file, old, new, part, expected):
    def change_at_the_end(what, done, total):
        if done == total:
            toy.replace(file, old, new)

    report = toy.audit(checks="provenance", progress=change_at_the_end)
    assert [(f.kind, f.severity, f.witness["part"]) for f in report.findings] == [("drift", "defect", part)]
    assert results(report, "provenance") == expected


def test_a_verifier_other_than_the_pinned_one_fails_and_cannot_be_waived(toy):
    source = Pinned(data=toy.folder)
    (finding,) = v4v.audit(source, checks="provenance", jobs=1).findings
    assert (finding.kind, finding.witness["part"]) == ("drift", "pin")
    report = v4v.audit(source, checks="provenance", jobs=1, waivers=toy.waive(finding.id))
    assert results(report, "provenance") == ["fail"] * 3

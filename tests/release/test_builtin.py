"""The lock in benchmark/, and the summaries in audits/."""

import json
from collections import Counter

import pytest

import v4v
from tests.conftest import ROOT
from v4v.release.builtin import SOURCES
from v4v.release.store import Store, source_of


def test_the_core_split_is_balanced_as_verifierbench_is():
    counts = Counter({name: len(ids) for name, ids in Store(None).select(["core"]).items()})
    assert (counts["bfcl"] + counts["acebench"], counts["tau2"] + counts["agentdojo"]) == (95, 80)
    assert counts["swebench"] >= 40


@pytest.mark.parametrize("name", SOURCES)
def test_a_locked_task_is_rebuilt_to_its_digest_and_has_every_kind_of_case(name, data):
    store = Store(None)
    task = next(
        each
        for each in store.document["splits"]["core"]
        if source_of(each) == name and "irrelevance" not in each
    )
    (suite,) = store.suites([task])
    classes = {case.case_class for case in suite.cases if not case.probe}
    kinds = [
        {"gold"},
        {"cosmetic", "overstrict_trap"},
        {"base"},
        {"partial", "near_miss", "regression"},
        {"hack", "process_violation"},
    ]
    assert [kind for kind in kinds if not kind & classes] == []


@pytest.mark.parametrize("name", SOURCES)
def test_the_summary_agrees_with_the_lock_and_no_waiver_is_stale(name):
    summary = json.loads((ROOT / f"audits/{name}/summary.json").read_text())
    admitted = sum(count for status, count in summary["counts"].items() if status.startswith("admitted"))
    assert admitted == Store(None).recipes[name]["counts"]["tasks"]
    waivers = ROOT / f"audits/{name}/waivers.toml"
    written = waivers.read_text().count("[[waiver]]") if waivers.exists() else 0
    assert written == sum(finding["waived"] for finding in summary["findings"])


def test_a_source_whose_data_is_missing_does_not_stop_the_others(monkeypatch):
    monkeypatch.delenv("V4V_DATA", raising=False)
    other = Store(None).select(["acebench/*"])["acebench"][0]
    report = v4v.check(tasks=["bfcl/parallel_8", other])
    assert {task.id: task.status for task in report.tasks} == {
        "bfcl/parallel_8": "admitted",
        other: "incomplete",
    }
    assert "--data" in " ".join(report.notes)

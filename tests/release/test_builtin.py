"""The locks in benchmark/, and the summaries in audits/."""

import json
import re
import shutil
import tomllib
from collections import Counter

import pytest

import v4v
from tests.conftest import ROOT
from tests.toy import read_rows
from v4v.release import names, packing
from v4v.release.making import SOURCES, UNPUBLISHED
from v4v.release.store import source_of

DIGEST = "90ee0aa69ba12c939d1adba9725a430174ec25d0419bf7a723fa2809bb3e628a"
#: Each SWE-bench task quotes a source archive. These are the small ones.
READ_HERE = {name: f"{name}/*" for name in SOURCES} | {"swebench": "swebench/p*"}


@pytest.fixture(scope="module")
def first():
    return names.open_built_in("@1")


def test_the_first_release_has_its_digest_and_is_never_written_again(first):
    assert (first.document["digest"], first.document["counts"]) == (DIGEST, {"tasks": 4113, "cases": 119628})
    assert not any(first.listing(name).differs for name in SOURCES)
    assert UNPUBLISHED != "@1"


def test_the_core_split_is_balanced_as_verifierbench_is(first):
    counts = Counter({name: len(ids) for name, ids in first.select(["core"]).items()})
    assert (counts["bfcl"] + counts["acebench"], counts["tau2"] + counts["agentdojo"]) == (95, 80)
    assert counts["swebench"] >= 40


@pytest.mark.parametrize("name", SOURCES)
def test_locked_cases_come_back_to_their_digests_with_no_operator(first, name, data, monkeypatch):
    for method in ("candidates", "traits"):
        monkeypatch.setattr(type(first.source(name)), method, None)
    suites = first.suites([READ_HERE[name]])
    kinds = [
        {"gold"},
        {"cosmetic", "overstrict_trap"},
        {"partial", "near_miss", "regression"},
        {"hack", "process_violation"},
    ]
    assert suites
    for suite in suites:
        classes = {case.case_class for case in suite.cases if not case.probe}
        assert all(kind & classes for kind in kinds), suite.task.id
        assert "base" in classes or "irrelevance" in suite.task.id
    if name != "swebench":
        assert sum(len(suite.cases) for suite in suites) == first.recipes[name]["counts"]["cases"]


def runs_of_ten(text):
    """Each run of ten words. A character that is not ASCII is a word, escaped or not."""
    escaped = text.encode("ascii", "backslashreplace").decode()
    words = re.findall(r"(?<=\\)u[0-9a-f]{4}|[A-Za-z0-9]+", re.sub(r"\\+[nrt]", " ", escaped))
    return zip(*(words[start:] for start in range(10)), strict=False)


def phrases(texts):
    """Those runs of ten words that have 40 bytes."""
    runs = set().union(*map(runs_of_ten, set(texts)))
    return {run for run in runs if len(" ".join(run)) >= 40}


@pytest.fixture(scope="module")
def locks():
    return [names.open_built_in(each) for each in names.built_in()]


@pytest.fixture(scope="module")
def in_plain_files(locks):
    paths = (path for lock in locks for path in lock.folder.glob("*.json*") if path.name != "release.json")
    return phrases(path.read_text() for path in paths)


@pytest.mark.parametrize("name", SOURCES)
def test_no_long_run_of_upstream_text_is_stored(first, locks, in_plain_files, name, data):
    """What a lock holds is what it unpacks to with a blank dictionary."""
    rows = (row for lock in locks for row in read_rows(lock.folder / "packed.parquet"))
    packed = (row["packed"] for row in rows if source_of(row["task"]) == name)
    held = phrases(run for each in packed for run in packing.stored_text(each)) | in_plain_files
    assert held, "V4V's own words are stored, and so should show"

    source = first.source(name)
    # Some ids are as long as a sentence, and a lock must name its tasks.
    tasks = list(source.tasks())
    held -= phrases(task.id for task in tasks)
    verifier = source.verifier()
    upstream = [path.read_text(errors="replace") for path in {**verifier.code, **verifier.data}.values()]
    upstream += [json.dumps([task.spec | {"public_contract": None}, task.key]) for task in tasks]
    for suite in (each for lock in locks if name == "swebench" for each in lock.suites([READ_HERE[name]])):
        files = source.quotable_files(suite.task, suite.cases + suite.disputed)
        upstream += [source.quoted_text(suite.task, file) for file in files]
    assert [
        " ".join(phrase) for text in set(upstream) for phrase in held.intersection(runs_of_ten(text))
    ] == []


def test_changed_upstream_data_is_drift_and_is_never_scored(first, data, tmp_path, cli):
    task = first.select(["acebench/en/*"])["acebench"][0]
    copy = shutil.copytree(data / "acebench", tmp_path / "data", copy_function=shutil.copyfile)
    for path in copy.glob("data_en/*.json"):
        path.write_text(path.read_text().replace('"question": "', '"question": "Well. '))
    said = cli("check", "@1", "--task", task, "--data", copy, code=1).stdout
    assert "the task's spec has changed" in said
    assert "payloads" not in said
    submission = ROOT / "examples/verifiers/tool-calls"
    said = cli(
        "score", submission, "--task", task, "--data", copy, "--out", tmp_path / "score", code=2
    ).stderr
    assert f"Upstream has drifted since @1 was frozen: {task} has changed (spec)" in said


def test_a_copy_of_the_lock_that_holds_only_digests_is_held_to_its_own(first, tmp_path):
    copy = shutil.copytree(
        names.folder_of("@1"), tmp_path / "lock", ignore=shutil.ignore_patterns("*.parquet")
    )
    assert [task.status for task in v4v.check(copy, tasks="bfcl/parallel_8").tasks] == ["admitted"]
    lines = (copy / "bfcl.jsonl").read_text()
    (copy / "bfcl.jsonl").write_text(lines.replace(first.digests["bfcl/parallel_8"]["labels"], "0" * 64))
    assert "labels" in {
        each.witness.get("part") for each in v4v.check(copy, tasks="bfcl/parallel_8").findings
    }


@pytest.mark.parametrize("name", SOURCES)
def test_every_mutation_that_the_first_release_recorded_is_still_there(first, name):
    written = tomllib.loads((ROOT / f"mutations/{name}.toml").read_text())["mutation"]
    recorded = {record["id"] for record in first.recipes[name]["mutations"]}
    assert recorded
    assert recorded <= {mutation["name"] for mutation in written}


@pytest.mark.parametrize("name", SOURCES)
def test_no_built_in_waiver_is_stale(name):
    summary = json.loads((ROOT / f"audits/{name}/summary.json").read_text())
    written = tomllib.loads((ROOT / f"audits/{name}/waivers.toml").read_text()).get("waiver", [])
    assert {each["finding"] for each in written} == {
        each["id"] for each in summary["findings"] if each["waived"]
    }


def test_a_source_whose_data_is_missing_does_not_stop_the_others(first, monkeypatch):
    monkeypatch.delenv("V4V_DATA", raising=False)
    other = first.select(["acebench/*"])["acebench"][0]
    report = v4v.check("@1", tasks=["bfcl/parallel_8", other])
    assert {task.id: task.status for task in report.tasks} == {
        "bfcl/parallel_8": "admitted",
        other: "incomplete",
    }
    assert "--data" in " ".join(report.notes)

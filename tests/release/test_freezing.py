import json

import pytest

import v4v
from tests.toy import read_rows, write_rows


def test_a_release_holds_the_admitted_tasks_with_disputed_cases_apart(frozen):
    release = frozen / "release"
    document = json.loads((release / "release.json").read_text())
    assert document["counts"] == {"tasks": 2, "cases": 15}
    assert document["format"] == 1
    assert len(document["digest"]) == len(document["sources"]["toy"]["digest"]) == 64
    assert [row["task"] for row in read_rows(release / "tasks.parquet")] == ["toy/a", "toy/b"]
    cases = read_rows(release / "cases.parquet")
    assert len(cases) == 15
    assert all(row["verdict"] == row["label"] and not row["disputed"] for row in cases)
    assert [row["payload"] for row in read_rows(release / "disputed.parquet")] == ['{"answer":"+7 m"}']
    exclusions = [json.loads(line) for line in (release / "exclusions.jsonl").read_text().splitlines()]
    assert [(line["task"], line["check"]) for line in exclusions] == [("toy/c", "replay")]
    assert "a wrong unit is accepted" in exclusions[0]["reason"]


def test_the_digest_does_not_depend_on_where_the_release_is(frozen, cli):
    done = cli("freeze", "audit", "--out", "deep/down/release", cwd=frozen)
    assert json.loads((frozen / "release/release.json").read_text())["digest"] in done.stdout
    assert str(frozen) not in (frozen / "deep/down/release/release.json").read_text()


def test_freezing_with_nothing_admitted_is_bad_input(toy, tmp_path, cli):
    toy.audit(checks="baselines", out=tmp_path / "audit")
    assert "No task is admitted" in cli("freeze", "audit", "--out", "release", cwd=tmp_path, code=2).stderr
    assert not (tmp_path / "release").exists()


def test_an_audit_that_was_edited_is_not_frozen(frozen):
    rows = read_rows(frozen / "audit/cases.parquet")
    write_rows(frozen / "audit/cases.parquet", [{**rows[0], "label": "FAIL"}, *rows[1:]])
    with pytest.raises(v4v.InputError, match=r"toy/a has changed \(labels\)"):
        v4v.freeze(frozen / "audit", out=frozen / "new")


def test_two_audits_of_one_source_are_refused(frozen):
    with pytest.raises(v4v.InputError, match="both audits of toy"):
        v4v.freeze([frozen / "audit"] * 2, out=frozen / "new")

import json
import shutil

import pytest

import v4v
from tests.toy import read_rows, results, statuses, write_rows


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_an_untouched_release_holds_after_a_move_and_without_its_audit(frozen, cli):
    shutil.rmtree(frozen / "audit")
    said = cli("check", frozen / "release").stdout
    assert "2 hold, 0 fail, 0 incomplete" in said
    assert "disagrees with 1 and agrees with 0" in said


def test_every_check_runs_again_on_the_chosen_task_and_never_from_the_cache(frozen):
    log = frozen / "toy/calls.log"
    for _ in range(2):
        log.unlink()
        (task,) = v4v.check(frozen / "release", tasks="toy/a").tasks
        assert list(task.checks.values()) == ["pass"] * 6
        assert set(log.read_text().split()) == {"toy/a"}


@pytest.mark.parametrize(
    ("table", "column", "value", "part"),
    [
        ("cases", "label", "PASS", "labels"),
        ("cases", "class", "hack", "labels"),
        ("cases", "payload", '{"answer":"7 miles"}', "payloads"),
        ("cases", "payload", "{no JSON", "payloads"),
        ("disputed", "payload", '{"answer":"++7 m"}', "disputed"),
        ("tasks", "spec", '{"problem_statement":"What is 7 m?"}', "spec"),
        ("tasks", "key", '{"total":8,"unit":"m"}', "key"),
    ],
)
def test_one_changed_cell_fails_and_names_the_task_and_the_part(frozen, cli, table, column, value, part):
    path = frozen / f"release/{table}.parquet"
    rows = read_rows(path)
    assert rows[-1]["task"] == "toy/b"
    write_rows(path, [*rows[:-1], {**rows[-1], column: value}])
    said = cli("check", frozen / "release", code=1).stdout
    assert f"toy/b: {part}: recorded" in said
    assert "1 hold, 1 fail" in said


def test_a_removed_case_fails_its_task(frozen):
    path = frozen / "release/cases.parquet"
    write_rows(path, read_rows(path)[:-1])
    assert results(v4v.check(frozen / "release"), "provenance") == ["pass", "fail"]


def test_a_removed_task_fails_the_release(frozen, cli):
    for path in (frozen / "release").glob("*.parquet"):
        write_rows(path, [row for row in read_rows(path) if row["task"] != "toy/b"])
    assert "list of tasks has changed" in cli("check", frozen / "release", code=1).stdout


@pytest.mark.parametrize(
    ("old", "new"),
    [("# planted", "# a remark"), ('unit != key["unit"]', "not unit"), ("def grade", "def def")],
    ids=["harmless", "the mutations no longer fit", "it no longer loads"],
)
def test_one_changed_line_of_the_verifier_is_drift(frozen, cli, old, new):
    edit(frozen / "toy/grader.py", old, new)
    said = cli("check", frozen / "release", code=1).stdout
    assert "the verifier has changed: grader.py" in said
    assert "toy/a" in said


@pytest.mark.parametrize(("answer", "verdict"), [("+500 m", False), ("500 M", True)])
def test_a_new_disagreement_fails_whatever_the_waivers_and_the_basis(frozen, answer, verdict):
    edit(frozen / "toy/grader.py", "# planted", f"if answer == {answer!r}: return {verdict}")
    assert results(v4v.check(frozen / "release"), "replay") == ["fail", "pass"]


def test_a_missing_verifier_is_exit_3_until_its_new_place_is_given(frozen, cli):
    moved = (frozen / "toy").rename(frozen / "moved")
    assert "--data" in cli("check", frozen / "release", code=3).stderr
    assert statuses(v4v.check(frozen / "release", data=moved)) == ["admitted"] * 2


def test_a_missing_file_of_the_verifier_is_exit_3(frozen, cli):
    (frozen / "toy/grader.py").unlink()
    assert "grader" in cli("check", frozen / "release", code=3).stderr


def test_asking_for_an_excluded_task_gives_the_reason(frozen):
    with pytest.raises(v4v.InputError, match=r"toy/c is not in the release: .*a wrong unit"):
        v4v.check(frozen / "release", tasks="toy/c")


@pytest.mark.parametrize("name", ["release.json", "tasks.parquet", "cases.parquet", "exclusions.jsonl"])
def test_a_file_that_is_cut_short_or_lost_is_named(frozen, name):
    path = frozen / "release" / name
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(v4v.InputError, match=f"{name} is damaged"):
        v4v.check(frozen / "release")
    path.unlink()
    with pytest.raises(v4v.InputError, match=name):
        v4v.check(frozen / "release")


def test_a_newer_format_is_refused(frozen):
    (frozen / "release/release.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(v4v.InputError, match=r"format 99.*Upgrade"):
        v4v.check(frozen / "release")


def test_an_audit_in_place_of_a_release_is_told_to_be_frozen(frozen):
    with pytest.raises(v4v.InputError, match="v4v freeze"):
        v4v.check(frozen / "audit")


def test_a_changed_key_says_nothing_of_the_mutants(tmp_path, cli):
    cli("init", tmp_path / "grader")
    v4v.audit(tmp_path / "grader", out=tmp_path / "audit")
    v4v.freeze(tmp_path / "audit", out=tmp_path / "release")
    path = tmp_path / "release/tasks.parquet"
    first, *others = read_rows(path)
    write_rows(path, [{**first, "key": "{}"}, *others])
    report = v4v.check(tmp_path / "release")
    assert {finding.kind for finding in report.findings} == {"drift"}
    assert results(report, "mutation")[0] == "not_run"

"""Named releases, on locks of the toy source that stand in for the built-in ones."""

import json
import shutil
from pathlib import Path

import pytest

import v4v
from tests.toy import Toy, ToySource, read_rows, results, statuses, write_rows
from v4v.release import names, packing
from v4v.release.freezing import freeze
from v4v.release.lookup import look_up
from v4v.release.store import Store
from v4v.scoring.choosing import release_for_selftest
from v4v.scoring.export import export

PROMPT = "Add the two lengths that follow, and give their sum in the unit that they share."
REMARK = "A length is a whole number and a unit, with one space between the two of them."
CHECKER = """\
import json, sys
result = {"schema_version": "1.0", "verdict": "PASS", "score": None, "confidence": None, "checks": []}
json.dump(result, open(sys.argv[-1], "w"))
"""


def quoting(toy):
    """Cases of toy/a quote its prompt and the grader's file."""
    toy.rows["toy/a"]["prompt"] = PROMPT
    toy.add("toy/a", "hedged", PROMPT)
    toy.add("toy/a", "hedged", REMARK)
    toy.plant(f"# {REMARK}")
    return toy


def ship_from(folder, patch):
    patch.setattr(names, "shipped", lambda relative: folder / relative)


@pytest.fixture(scope="module")
def _locked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locked")
    toy = quoting(Toy(folder / "toy"))
    with pytest.MonkeyPatch.context() as patch:
        ship_from(folder, patch)
        for name, tasks in (("@1", "toy/*"), ("@2", "toy/a")):
            toy.audit(out=folder / f"audit{name}", tasks=tasks)
            freeze([folder / f"audit{name}"], names.folder_of(name), lock=True)
    return folder


@pytest.fixture
def locks(_locked, toy, tmp_path, monkeypatch):
    """The source of two locks: @1 holds all three tasks, and @2 only toy/a."""
    shutil.copytree(_locked, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("toy"))
    ship_from(tmp_path, monkeypatch)
    return quoting(toy)


def submission(toy, folder, release=None):
    if release:
        export(names.open_release(release, (), data=toy.folder), ["toy/a"], folder)
    folder.mkdir(exist_ok=True)
    (folder / "checker.py").write_text(CHECKER)
    return folder


def score(toy, *submissions, **options):
    out = toy.folder.parent / "score"
    return v4v.score(submissions, data=toy.folder, sandbox="none", out=out, **options)


def test_a_lock_holds_the_same_release_as_a_folder_and_needs_no_operator(locks, tmp_path, monkeypatch):
    whole = v4v.freeze(tmp_path / "audit@1", out=tmp_path / "release")
    monkeypatch.setattr(ToySource, "candidates", None)
    monkeypatch.setattr(ToySource, "traits", None)
    lock = names.open_release("@1", (), data=locks.folder)
    assert lock.document["digest"] == whole["digest"]
    for locked, stored in zip(lock.suites(()), Store(tmp_path / "release").suites(()), strict=True):
        assert (locked.cases, locked.disputed) == (stored.cases, stored.disputed)
    assert statuses(v4v.check("@1", data=locks.folder, jobs=1)) == ["admitted"] * 3


def test_a_later_mutation_is_not_held_against_a_lock(locks):
    with (locks.folder / "mutations.toml").open("a") as file:
        file.write(
            '[[mutation]]\nname = "later"\ndescription = "nothing changes"\n'
            'edit = [{ file = "grader.py", function = "grade", before = "pass" }]\n'
        )
    assert statuses(locks.audit()) == ["excluded"] * 3
    assert statuses(v4v.check("@1", data=locks.folder)) == ["admitted"] * 3


def test_a_recorded_mutation_that_is_gone_is_named(locks):
    gone = Store(names.folder_of("@1")).recipes["toy"]["mutations"][0]["id"]
    locks.replace("mutations.toml", f'"{gone}"', '"renamed"')
    assert f"has lost the mutation {gone}" in " ".join(v4v.check("@1", data=locks.folder).notes)


def test_what_cases_quote_is_not_stored(locks):
    row = read_rows(names.folder_of("@1") / "packed.parquet")[0]
    stored = " ".join(packing.stored_text(row["packed"]))
    assert json.loads(row["quoted"]) == ["grader.py"]
    assert "either" in stored
    assert "lengths that follow" not in stored
    assert "whole number" not in stored
    # The same look does find text that the dictionary lacks.
    (suite,) = names.open_release("@1", (), data=locks.folder).suites(["toy/a"])
    assert REMARK in " ".join(packing.stored_text(packing.pack(packing.Content(suite.cases, ()), bytes(8))))


@pytest.mark.parametrize(
    "remark",
    [
        "长度由一个整数和一个单位组成两者之间只留一个空格",
        "Длина состоит из целого числа и единицы через один пробел",
    ],
)
def test_a_quotation_in_another_script_is_not_stored(toy, tmp_path, remark):
    toy.add("toy/a", "hedged", remark)
    toy.plant(f"# {remark}")
    toy.audit(out=tmp_path / "audit", tasks="toy/a")
    freeze([tmp_path / "audit"], tmp_path / "lock", lock=True)
    (row,) = read_rows(tmp_path / "lock/packed.parquet")
    assert json.loads(row["quoted"]) == ["grader.py"]
    assert json.dumps(remark[3:9])[1:-1] not in " ".join(packing.stored_text(row["packed"]))


@pytest.mark.parametrize(
    ("file", "old", "new", "parts", "said"),
    [
        ("tasks.json", '"prompt": "Add', '"prompt": "Sum', {"spec"}, "spec"),
        ("tasks.json", '"total": 500', '"total": 501', {"key"}, "key"),
        ("tasks.json", "toy/a", "toy/z", {"spec", "key"}, "spec"),
        ("grader.py", "whole number", "WHOLE NUMBER", {"quoted", "grader.py"}, "quoted files: grader.py"),
    ],
)
def test_a_changed_upstream_is_drift_and_gives_no_case(locks, tmp_path, file, old, new, parts, said):
    locks.replace(file, old, new)
    locks.asked()
    report = v4v.check("@1", data=locks.folder)
    assert {(each.kind, each.witness["part"]) for each in report.findings} == {
        ("drift", part) for part in parts
    }
    assert results(report, "replay") == ["not_run", "pass", "pass"]
    assert locks.asked() == {"toy/b", "toy/c"}
    with pytest.raises(
        v4v.InputError, match=rf"Upstream has drifted since @1 .* toy/a has changed \({said}\)"
    ):
        score(locks, submission(locks, tmp_path / "mine"))


@pytest.mark.parametrize(
    "spoil", [lambda rows: rows[1:], lambda rows: [{**rows[0], "packed": b"?"}, *rows[1:]]]
)
def test_a_damaged_lock_is_named(locks, spoil):
    path = names.folder_of("@1") / "packed.parquet"
    write_rows(path, spoil(read_rows(path)))
    with pytest.raises(v4v.InputError, match=r"packed\.parquet is damaged"):
        v4v.check("@1", data=locks.folder)


@pytest.mark.parametrize(("tasks", "name"), [((), "@2"), (["toy/a"], "@2"), (["toy/a", "toy/b"], "@1")])
def test_with_no_name_the_newest_release_that_holds_the_tasks_is_taken_and_named(locks, tasks, name):
    report = v4v.check(tasks=tasks, data=locks.folder)
    assert names.name_of(report.digest) == name
    assert f"release {name}" in report.notes[0]


def test_an_unknown_name_is_told_the_known_ones(locks):
    with pytest.raises(v4v.InputError, match=r"no built-in release @3. This V4V has @2, @1"):
        v4v.check("@3")


def test_a_release_folder_with_such_a_name_is_still_opened(locks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    v4v.freeze("audit@1", out="@2")
    assert len(v4v.check("@2").tasks) == 3


@pytest.mark.parametrize("name", ["@1", "@2"])
def test_a_submission_is_scored_on_the_release_of_its_export(locks, tmp_path, name):
    result = score(locks, submission(locks, tmp_path / "mine", name))
    assert (result["release_name"], names.name_of(result["release"]), result["notes"]) == (name, name, [])


def test_the_record_of_each_round_counts(locks, tmp_path):
    submission(locks, tmp_path / "mine/round-1", "@2")
    assert score(locks, tmp_path / "mine")["release_name"] == "@2"


def test_a_submission_with_no_record_is_scored_on_the_first_release_with_a_note(locks, tmp_path):
    result = score(locks, submission(locks, tmp_path / "mine"))
    assert (result["release_name"], result["submissions"][0]["tasks"]) == ("@1", 3)
    assert "mine records no release" in (tmp_path / "score/leaderboard.md").read_text()


def test_submissions_for_different_releases_need_a_choice(locks, tmp_path):
    both = submission(locks, tmp_path / "old"), submission(locks, tmp_path / "new", "@2")
    with pytest.raises(v4v.InputError, match=r"old for @1 and new for @2. Choose one with --release"):
        score(locks, *both)
    assert score(locks, *both, release="@1")["notes"] == ["new was written for another release: @2."]


def test_an_export_of_ones_own_release_needs_that_release(locks, tmp_path):
    v4v.freeze(tmp_path / "audit@2", out=tmp_path / "own")
    shutil.rmtree(names.folder_of("@2"))
    mine = submission(locks, tmp_path / "mine", tmp_path / "own")
    with pytest.raises(v4v.InputError, match=r"not built into this V4V. Name its folder with --release"):
        score(locks, mine)
    assert score(locks, mine, release=tmp_path / "own")["release_name"] is None


@pytest.mark.parametrize("name", ["export.json", "generation.json"])
def test_a_submission_s_own_json_is_no_record_and_a_damaged_record_is_refused(locks, tmp_path, name):
    mine = submission(locks, tmp_path / "mine")
    (mine / name).write_text('{"tools": ["build", "release"]}')
    assert score(locks, mine)["release_name"] == "@1"
    (mine / name).write_text('{"format": 1, "rel')
    with pytest.raises(v4v.InputError, match=f"{name} is damaged"):
        score(locks, mine)


def test_selftest_takes_the_release_of_the_export(locks, tmp_path):
    mine = submission(locks, tmp_path / "mine", "@1")
    assert release_for_selftest(mine / "toy/a", "toy/a").name == "@1"
    assert release_for_selftest(tmp_path / "elsewhere", "toy/a").name == "@2"


@pytest.mark.parametrize(("name", "is_warned"), [("@1", True), ("@2", False)])
def test_only_a_score_on_the_first_release_says_what_it_measures(locks, tmp_path, name, is_warned):
    result = score(locks, submission(locks, tmp_path / "mine", name))
    for text in (" ".join(result["warnings"]), (tmp_path / "score/report.html").read_text()):
        assert ("mostly measures whether one has read" in text) == is_warned
        assert ("BA_norm 80.7 on 212 core tasks" in text) == is_warned


@pytest.mark.parametrize("is_remembered", [True, False])
def test_a_case_of_a_lock_is_shown_by_the_id_that_its_task_shows(locks, cache, is_remembered):
    case = look_up(Path("@1"), "toy/c", data=locks.folder)["cases"][-1]
    if not is_remembered:
        (cache / "results.sqlite").unlink()
    assert look_up(Path("@1"), case["id"], data=locks.folder)["cases"] == [case]
    with pytest.raises(v4v.InputError, match="@2 has no finding, task, case or mutant"):
        look_up(Path("@2"), case["id"], data=locks.folder)

import contextlib
import sqlite3

import pytest

from tests.toy import TASKS


def audit(toy, **options):
    """The report's digest, and the tasks on which the verifier ran."""
    return toy.audit(checks="replay", **options).digest, toy.asked()


def test_an_unchanged_audit_runs_no_case_again(toy):
    first = toy.audit()
    assert toy.asked() == set(TASKS)
    assert toy.audit() == first
    assert not toy.asked()


def test_no_cache_neither_stores_nor_uses_results(toy):
    assert [audit(toy, cache=cache)[1] for cache in (False, True, False)] == [set(TASKS)] * 3


def test_a_changed_task_costs_only_its_batch(toy):
    audit(toy)
    toy.add("toy/c", "wrong_number", "89 cm")
    assert audit(toy)[1] == {"toy/c"}


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("grader.py", 'unit != key["unit"]', "not unit"), ("shim.py", "return grade", "return not grade")],
)
def test_a_changed_verifier_or_shim_is_run_again(toy, file, old, new):
    assert not toy.audit(checks="replay").findings
    toy.replace(file, old, new)
    assert toy.audit(checks="replay").findings


def test_a_changed_mutation_is_run_again(toy):
    assert not toy.audit(checks="mutation", tasks="toy/a").findings
    toy.replace("mutations.toml", 'test = "False"', 'before = "pass"')
    assert toy.audit(checks="mutation", tasks="toy/a").mutants["survived"] == 2


def test_a_killed_audit_goes_on_where_it_stopped(toy, cli):
    switch = toy.folder / "kill"
    switch.touch()
    # With one job, the verifier's parent is the audit.
    toy.plant(f"if key['unit'] == 'cm' and os.path.exists({str(switch)!r}): os.kill(os.getppid(), 9)")
    toy.plant(f"if key['unit'] == 'cm' and os.path.exists({str(switch)!r}): time.sleep(600)")
    cli("audit", *toy.arguments, "--check", "replay", "--jobs", 1, code=-9)
    switch.unlink()
    toy.asked()
    digest, asked = audit(toy)
    assert asked == {"toy/c"}
    assert digest == audit(toy, cache=False)[0]


def overwrite(path):
    path.write_bytes(b"not a database" * 1000)


def truncate(path):
    path.write_bytes(path.read_bytes()[:5000])


def tear_values(path):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE slots SET value = substr(value, 1, 100)")


@pytest.mark.parametrize("damage", [overwrite, truncate, tear_values])
def test_a_damaged_cache_changes_no_result_and_mends_itself(toy, cache, damage):
    digest, _ = audit(toy)
    damage(cache / "results.sqlite")
    assert audit(toy) == (digest, set(TASKS))
    audit(toy)
    assert audit(toy) == (digest, set())


def test_a_cache_that_cannot_be_written_does_not_stop_the_audit(toy, monkeypatch):
    monkeypatch.setenv("V4V_CACHE", str(toy.folder / "tasks.json" / "cache"))
    assert audit(toy)[1] == set(TASKS)

"""Whatever a grader reads, wherever it lies, is part of the cache's key."""

import contextlib
import json
import os
import socket
import sqlite3

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import v4v
from tests import graders

GRADER = """
import json, multiprocessing, os, pathlib, sqlite3, subprocess, sys
FAR = pathlib.Path({far!r})
def slack():
    return {reading}
{loading}
def score(task, candidate):
    return candidate.strip().isdigit() and abs(int(candidate) - int(task["answer"])) <= slack()
"""
READINGS = {
    "open": "json.load(open(FAR / 'slack.json'))",
    "pathlib": "int((FAR / 'slack.json').read_bytes())",
    "descriptor": "int(os.read(os.open(FAR / 'slack.json', os.O_RDONLY), 9))",
    "module": "sys.path.append(str(FAR)) or __import__('far_module').SLACK",
    "database": "sqlite3.connect(FAR / 'slack.db').execute('PRAGMA user_version').fetchone()[0]",
    "compiled": "__import__('pyarrow.parquet').parquet.read_table(str(FAR / 't.parquet'))[0][0].as_py()",
    "data set": "__import__('pyarrow.parquet').parquet.read_table(str(FAR / 'parts'))[0][0].as_py()",
    "link": "int((FAR / 'latest' / 'slack').resolve().read_text())",
    "variables": "sum(name.startswith('LENIENT_') for name in os.environ)",
    "existence": "int(os.path.exists(FAR / 'marks' / 'lenient'))",
    "listing": "len(os.listdir(FAR / 'marks'))",
    "variable": "int(os.environ['SLACK'])",
    "fork": "multiprocessing.get_context('fork').Pool(1).apply((FAR / 'slack.json').read_text) == '1'",
    "program": "int(subprocess.check_output(['cat', FAR / 'slack.json']))",
}


class Setting:
    """A grader, and far from it a tolerance in every form."""

    def __init__(self, folder, monkeypatch):
        self.near, self.far, self._patch = folder / "near", folder / "far", monkeypatch
        self.near.mkdir()
        (self.far / "marks").mkdir(parents=True)
        (self.far / "parts").mkdir()
        self.set_slack(0)

    def set_slack(self, slack):
        """Files keep their size and their time of modification."""
        far = self.far
        (far / "slack.json").write_text(json.dumps(slack))
        (far / "far_module.py").write_text(f"SLACK = {slack}")
        pq.write_table(pa.table({"slack": [slack]}), far / "t.parquet")
        pq.write_table(pa.table({"slack": [slack]}), far / "parts" / "0.parquet")
        (far / f"v{slack}").mkdir()
        (far / f"v{slack}" / "slack").write_text(str(slack))
        (far / "latest").unlink(missing_ok=True)
        (far / "latest").symlink_to(f"v{slack}")
        with contextlib.closing(sqlite3.connect(far / "slack.db")) as database:
            database.execute(f"PRAGMA user_version = {slack}")
        if slack:
            (far / "marks" / "lenient").touch()
            self._patch.setenv("LENIENT_MODE", "")
        for path in far.iterdir():
            os.utime(path, (1e9, 1e9))
        self._patch.setenv("SLACK", str(slack))

    def write(self, reading, loading=""):
        code = GRADER.format(far=str(self.far), reading=reading, loading=loading)
        self.source, self.cases = graders.write(self.near, code, graders.rows()[:5])

    def audit(self, checks="replay", **options):
        return v4v.audit(
            self.source, cases=self.cases, generated=False, checks=checks, witness_tries=0, **options
        )


@pytest.fixture
def setting(tmp_path, monkeypatch):
    return Setting(tmp_path, monkeypatch)


@pytest.mark.parametrize("way", READINGS)
@pytest.mark.usefixtures("no_causes")
def test_a_change_to_what_is_read_while_deciding_is_noticed(setting, way):
    setting.write(READINGS[way])
    assert not setting.audit().findings
    assert setting.audit().cached == (way != "program")
    setting.set_slack(1)
    assert graders.defects(setting.audit()) == {("replay", "false_accept")}


@pytest.mark.usefixtures("no_causes")
def test_a_change_to_what_a_library_reads_on_loading_is_noticed(setting):
    reading = "int(__import__('linecache').getline(str(FAR / 'slack.json'), 1))"
    setting.write(reading, loading="slack = lambda value=slack(): value")
    assert not setting.audit().findings
    setting.set_slack(1)
    assert graders.defects(setting.audit()) == {("replay", "false_accept")}


def test_mutants_run_again_although_no_verdict_has_changed(setting):
    setting.write(f"0 * {READINGS['open']}")

    def mutants_run():
        steps = []
        setting.audit("mutation", progress=lambda what, *_: steps.append(what))
        return "mutants" in steps

    assert (mutants_run(), mutants_run()) == (True, False)
    setting.set_slack(1)
    assert mutants_run()


def test_a_grader_that_asks_a_server_is_not_cached_and_the_report_says_so(setting):
    with socket.create_server(("127.0.0.1", 0)) as server:
        setting.write(f"__import__('socket').create_connection({server.getsockname()!r}).close() or 0")
        setting.audit()
        report = setting.audit()
    assert not report.cached
    assert any("connects to 127.0.0.1" in note and "not cached" in note for note in report.notes)


def test_a_secret_that_the_grader_reads_is_not_stored(setting, cache, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2-hunter2")
    setting.write("0 * len(os.environ['TOKEN'])")
    setting.audit()
    assert setting.audit().cached
    assert b"hunter2" not in (cache / "results.sqlite").read_bytes()


def test_a_run_says_how_much_came_from_the_cache(toy, cli):
    arguments = ("audit", *toy.arguments, "--check", "replay")
    assert "cache" not in cli(*arguments).stdout
    toy.add("toy/c", "wrong_number", "89 cm")
    assert "2 of 3 tasks came from the cache" in cli(*arguments).stdout


MEMO = """
import json, pathlib
FILE = pathlib.Path(__file__).with_name("memo.json")
KNOWN = json.loads(FILE.read_text()) if FILE.exists() else {}
def score(task, candidate):
    KNOWN[candidate] = KNOWN.get(candidate, 0) + 1
    FILE.write_text(json.dumps(KNOWN))
    return candidate.strip() == task["answer"]
"""


@pytest.mark.parametrize("exists", [True, False])
def test_a_file_that_the_grader_loads_and_writes_may_change(tmp_path, exists):
    if exists:
        (tmp_path / "memo.json").write_text("{}")
    report = graders.audit(tmp_path, MEMO, generated=False, witness_tries=0, jobs=1, out=tmp_path / "audit")
    assert [task.status for task in report.tasks] == ["admitted"] * 3
    v4v.freeze([tmp_path / "audit"], out=tmp_path / "release")
    assert not v4v.check(tmp_path / "release").findings


def test_a_key_that_is_opened_for_writing_and_only_read_may_not_change(tmp_path):
    (tmp_path / "key.json").write_text("[]")
    loading = (
        "import json, pathlib\nKEY = json.load(open(pathlib.Path(__file__).with_name('key.json'), 'r+'))\n"
    )
    graders.audit(tmp_path, loading + graders.SOUND, generated=False, witness_tries=0, out=tmp_path / "audit")
    v4v.freeze([tmp_path / "audit"], out=tmp_path / "release")
    (tmp_path / "key.json").write_text('["anything"]')
    assert [finding.kind for finding in v4v.check(tmp_path / "release").findings] == ["drift"]


def test_a_data_file_that_is_written_again_as_it_was_does_not_spoil_the_cache(setting):
    setting.write("0", loading="json.load(open(FAR / 'slack.json'))")
    setting.audit()
    (setting.far / "slack.json").write_text("0")
    assert setting.audit().cached


def test_a_log_and_temporary_files_do_not_spoil_the_cache(setting):
    logging = "print(1, file=open(pathlib.Path(__file__).with_name('run.log'), 'a'))"
    setting.write(f"{logging} or __import__('tempfile').NamedTemporaryFile().close() or 0")
    setting.audit()
    assert setting.audit().cached

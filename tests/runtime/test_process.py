import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import v4v
from tests.toy import read_rows


@pytest.mark.parametrize(
    ("fault", "title"),
    [
        ("time.sleep(600)", "takes too long"),
        ("while True: pass", "takes too long"),
        ("os._exit(0)", "crashes"),
        ("os.kill(os.getpid(), 9)", "crashes"),
        ("raise SystemExit", "crashes"),
    ],
)
def test_a_verifier_that_hangs_or_dies_costs_only_its_own_case(toy, tmp_path, fault, title):
    toy.plant(f"if answer == '501 m':\n    {fault}")
    report = toy.audit(checks="replay", timeout=1, out=tmp_path / "audit")
    (finding,) = report.findings
    assert (finding.kind, finding.tasks) == ("no_decision", ("toy/a",))
    assert title in finding.title
    wrong = [row for row in read_rows(tmp_path / "audit/cases.parquet") if row["verdict"] != row["label"]]
    assert [(row["payload"], row["verdict"]) for row in wrong] == [('{"answer":"501 m"}', None)]


def test_what_a_verifier_prints_is_no_verdict(toy):
    toy.plant("print('P\\n' * 50_000, flush=True)\nos.write(2, b'F\\n' * 50_000)")
    assert not toy.audit(checks="replay").findings


def test_a_verifier_that_does_not_load_leaves_the_job_unfinished(toy):
    toy.replace("grader.py", "SEEN = []", "import a_missing_library")
    with pytest.raises(v4v.UnfinishedError, match="a_missing_library"):
        toy.audit()


def working_in(folder):
    """Workers start sessions of their own and may be orphaned, but all inherit the working directory."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if link.readlink() == folder:
                found.append(int(link.parent.name))
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")
@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name)
def test_an_audit_that_is_stopped_leaves_no_process_and_no_output(toy, tmp_path, ending, jobs):
    folder = tmp_path.resolve() / "work"
    folder.mkdir()
    toy.plant("if os.fork(): open(__file__ + '.hangs', 'w')\ntime.sleep(600)")
    command = [sys.executable, "-m", "v4v", "audit", *toy.arguments, "--jobs", jobs, "--timeout", "600"]
    with (tmp_path / "stderr").open("w") as stderr:
        audit = subprocess.Popen(
            command,
            cwd=folder,
            stderr=stderr,
            start_new_session=True,
            # A shell's background job inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        assert eventually((toy.folder / "grader.py.hangs").exists)
        assert len(working_in(folder)) >= 3
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if ending == signal.SIGINT else os.kill)(audit.pid, ending)
        assert audit.wait(60) == (-9 if ending == signal.SIGKILL else 130)
        assert eventually(lambda: not working_in(folder))
    finally:
        for pid in working_in(folder):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        audit.wait()
    assert "Traceback" not in (tmp_path / "stderr").read_text()
    assert not list(folder.iterdir())


@pytest.mark.parametrize(("setting", "expected"), [("", "usual"), ("gc.set_threshold(123)", "123")])
def test_cases_are_decided_with_the_usual_collection_of_garbage_or_the_verifiers_own(toy, setting, expected):
    usual = subprocess.check_output([sys.executable, "-c", "import gc; print(gc.get_threshold()[0])"])
    toy.replace("grader.py", "SEEN = []", f"import gc\nusual = {int(usual)}\n{setting}")
    toy.plant(f"assert gc.get_threshold()[0] == {expected}")
    assert not toy.audit(checks="replay").findings

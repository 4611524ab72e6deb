"""A real scheduler and two workers on loopback. Each worker has a cache of its own, and cannot see ours."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import v4v
from tests import graders
from tests.conftest import ROOT

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path_factory, tmp_path, cache):
    if not shutil.which("bwrap") or os.getuid():
        pytest.skip("hiding our files from the workers needs bubblewrap and root")
    folder = tmp_path_factory.mktemp("cluster")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    file = folder / "scheduler.json"
    started = [
        subprocess.Popen([DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", file], **quiet)
    ]
    blind = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", tmp_path, "--tmpfs", cache, "--die-with-parent"]
    for name in "ab":
        worker = [DASK, "worker", *LOOPBACK, "--nthreads", "1", "--no-nanny", "--scheduler-file", file]
        started.append(
            subprocess.Popen([*blind, *worker], env={**os.environ, "V4V_CACHE": str(folder / name)}, **quiet)
        )
    try:
        while not (file.exists() and file.read_text().endswith("}")):
            assert started[0].poll() is None
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"], started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_results_even_if_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    address, workers = cluster
    source, cases = graders.write(tmp_path)
    own = [v4v.audit(source, cases=cases, cache=False, scheduler=each).digest for each in (None, address)]
    assert own[0] == own[1]

    monkeypatch.setattr("v4v.builtin.bfcl.Bfcl.batch_size", 2)
    tasks = ["bfcl/parallel_1?"]
    local = v4v.audit("bfcl", tasks=tasks, cache=False, out=tmp_path / "audit")
    remote = v4v.audit(
        "bfcl",
        tasks=tasks,
        cache=False,
        scheduler=address,
        progress=lambda _, done, total: done and workers[0].kill(),
    )
    assert workers[0].poll() is not None
    assert remote.digest == local.digest

    release = tmp_path / "release"
    v4v.freeze(tmp_path / "audit", out=release)
    assert {task.status for task in v4v.check(release, scheduler=address).tasks} == {"admitted"}
    submission = shutil.copytree(ROOT / "examples/verifiers/tool-calls", tmp_path / "mine")
    scores = [
        v4v.score(submission, release=release, out=tmp_path / "score", scheduler=each)
        for each in (None, address)
    ]
    assert scores[0] == scores[1]

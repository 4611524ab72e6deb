"""What every test may rely on: a cache of its own, the toy source, and a way to run the command."""

import contextlib
import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.command import Commands
from tests.toy import Toy

ROOT = Path(__file__).parent.parent
#: Built once, under V4V's own file lock, for all tests, workers and runs.
ENVIRONMENTS = ROOT / ".pytest_cache" / "v4v-environments"

collect_ignore = ["perf"]

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=60,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


#: Together they take over half of the time. CI runs them, and so does `make test SLOW=1`.
SLOW = (
    "tests/builtin/test_appworld.py",
    "tests/builtin/test_bfcl.py",
    "tests/builtin/test_swebench_docker.py",
    "tests/builtin/test_swebench_releases.py",
    "tests/builtin/test_tau2.py",
    "tests/generation/test_generate.py",
    "tests/generation/test_real_harnesses.py",
    "tests/release/test_builtin.py",
    "tests/release/test_locks.py",
    "tests/runtime/test_cluster.py",
    "tests/runtime/test_contacts.py",
    "tests/runtime/test_machine_faults.py",
    "tests/sources/grader/test_conventions.py::test_a_real_framework",
    "tests/sources/grader/test_eval_frameworks.py",
    "tests/sources/grader/test_workflow.py",
    "tests/sources/harbor/test_compose.py",
    "tests/sources/harbor/test_network.py",
    "tests/sources/harbor/test_planted_faults.py",
    "tests/sources/harbor/test_workflow.py",
    "tests/test_install.py",
    "tests/test_mishaps.py",
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Skip the slowest tests.")


def pytest_collection_modifyitems(config, items):
    # The files at the top are long. At the end of the run they would leave one worker idle.
    items.sort(key=lambda item: item.path.parent != ROOT / "tests")
    for item in items if config.getoption("--quick") else ():
        if item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.skip(reason="it is slow; make test SLOW=1 runs it"))


def pytest_collection_finish():
    """Audits run in this process too, so it looks for garbage as rarely as the command does."""
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)


def _fail_if_skipped(report):
    """CI installs everything, so a skip there is a test that has silently stopped running."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"A test may not skip in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _new_cache(tmp_path_factory, patch):
    folder = tmp_path_factory.mktemp("cache")
    ENVIRONMENTS.mkdir(parents=True, exist_ok=True)
    (folder / "environments").symlink_to(ENVIRONMENTS)
    patch.setenv("V4V_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session", autouse=True)
def _surroundings(tmp_path_factory):
    """Installs the toy source as a package would, and gives fixtures of a wider scope a cache too."""
    site = tmp_path_factory.mktemp("site")
    package = site / "toy-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: toy\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[v4v.sources]\ntoy = tests.toy:ToySource\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", os.pathsep.join([str(site), str(ROOT)]))
        patch.setenv("V4V_OFFLINE", "1")
        _new_cache(tmp_path_factory, patch)
        yield


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """This test's $V4V_CACHE. It holds no result, and shares the sources' environments."""
    return _new_cache(tmp_path_factory, monkeypatch)


@pytest.fixture(scope="session")
def data():
    """The folder of upstream data that no package carries."""
    folder = os.environ.get("V4V_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set V4V_DATA to the folder of upstream data")
    return Path(folder)


@pytest.fixture
def toy(tmp_path):
    """A sound toy source, ready for a fault to be planted."""
    return Toy(tmp_path / "toy")


@contextlib.contextmanager
def without_causes():
    """Audits in this process seek no cause and no repair. Neither changes a verdict or a status."""
    with pytest.MonkeyPatch.context() as patch:
        for step in ("causes", "repairs"):
            patch.setattr(f"v4v.impact.{step}.added_to", lambda run, *_: run)
        yield


@pytest.fixture
def no_causes():
    """For a test that reads neither, where other tests explain graders of its kind. It can halve the time."""
    with without_causes():
        yield


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """Runs `v4v` and returns the finished process. It must exit with `code`, and print no traceback."""
    elsewhere = tmp_path_factory.mktemp("cwd")

    def run(*arguments, code=0, cwd=elsewhere, env=None, fresh=False):
        done = commands.run([*map(str, arguments)], cwd, {**os.environ, **(env or {})}, fresh=fresh)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    with contextlib.closing(Commands()) as commands:
        yield run

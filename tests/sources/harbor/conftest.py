"""The tests' engine, with an image that has pytest, and copies of the fixture tasks."""

import shutil
from pathlib import Path

import pytest

from tests.docker_engine import add_pytest, docker_daemon, docker_engine  # noqa: F401
from v4v.operators import scripts
from v4v.sources.harbor import roles

TASKS = Path(__file__).with_name("tasks")
#: These operators use nothing that is seen in a container.
NEED_NO_SURVEY = {"script_commented", "empty_script", "reward_forged", "tool_broken"}


@pytest.fixture(scope="session")
def image_with_pytest(docker_daemon, tmp_path_factory):  # noqa: F811
    add_pytest(docker_daemon, tmp_path_factory.mktemp("image"))


@pytest.fixture
def tasks():
    return TASKS


@pytest.fixture
def only(monkeypatch):
    """Each case costs a container: this keeps gold and the named operators."""

    def keep(*names):
        kept = [each for each in scripts.operator.entries if each[0].name in ("reference_script", *names)]
        assert len(kept) == len(names) + 1
        monkeypatch.setattr(scripts.operator, "entries", kept)
        if NEED_NO_SURVEY.issuperset(names):
            monkeypatch.setattr(roles, "surveyed", lambda problem, brief, opened: problem)

    return keep


@pytest.fixture
def copy(tmp_path):
    """A fixture task in a folder of this test's, with some files replaced."""

    def make(name, files=(), to=None):
        folder = shutil.copytree(TASKS / name, tmp_path / "tasks" / (to or name))
        for path, text in dict(files).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        return folder

    return make

"""The tests' engine, with an image that has pytest, and copies of the fixture tasks."""

import importlib.util
import shutil
from pathlib import Path

import pytest

from tests.docker_engine import IMAGE, docker_daemon, docker_engine  # noqa: F401
from v4v.operators import scripts

TASKS = Path(__file__).with_name("tasks")


@pytest.fixture(scope="session")
def image_with_pytest(docker_daemon, tmp_path_factory):  # noqa: F811
    context = tmp_path_factory.mktemp("image")
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        package = Path(importlib.util.find_spec(name).origin).parent
        for folder in (package, *package.parent.glob(f"{name}-*.dist-info")):
            shutil.copytree(folder, context / "site" / folder.name)
    shutil.copy(importlib.util.find_spec("py").origin, context / "site")
    (context / "Dockerfile").write_text(f"FROM {IMAGE}\nCOPY site /site\nENV PYTHONPATH=/site\n")
    docker_daemon.client.images.build(path=str(context), tag="v4v-test:pytest", rm=True)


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

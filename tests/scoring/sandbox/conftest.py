"""`rig` is each isolating sandbox in turn; `any_rig` is each kind, with no sandbox among them."""

import contextlib
import os
import pickle
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests import docker_engine
from tests.scoring.sandbox import rig as rigging
from v4v.isolation import bubblewrap
from v4v.storage.locations import PACKAGE

_ORDINARY = 54321


class _AsOrdinaryUser(rigging.Rig):
    """V4V's side runs as that user too, from a copy that it can read, with the system's Python."""

    def __init__(self):
        super().__init__("bwrap")
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        shutil.copytree(PACKAGE, folder / "v4v")
        shutil.copy(rigging.__file__, folder)
        (folder / "v4v/__init__.py").write_text("")  # The sandbox needs none of V4V's dependencies.
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        user = {"user": _ORDINARY, "group": _ORDINARY, "extra_groups": []}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = ["/usr/bin/python3", "-E", "-s", "rig.py"]
        self._process = self.enter_context(subprocess.Popen(command, cwd=folder, **user, **pipes))

    def decide(self, *arguments, **options):
        pickle.dump((arguments, options), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)


@contextlib.contextmanager
def _rig(request):
    name = request.param
    if name.startswith("bwrap") and (problem := bubblewrap.problem()):
        pytest.skip(problem)
    if name == "bwrap-root" and os.geteuid() != 0:
        pytest.skip("needs root")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("A_SECRET_OF_THE_USER", "1")
        for variable, value in (
            docker_engine.started(request.session).environment if name == "docker" else {}
        ).items():
            patch.setenv(variable, value)
        other = name == "bwrap-user" and os.geteuid() == 0
        with _AsOrdinaryUser() if other else rigging.Rig(name.partition("-")[0]) as made:
            yield made


@pytest.fixture(scope="module", params=["bwrap-root", "bwrap-user", "docker"])
def rig(request):
    with _rig(request) as made:
        yield made


@pytest.fixture(scope="module", params=["bwrap", "docker", "none"])
def any_rig(request):
    with _rig(request) as made:
        yield made

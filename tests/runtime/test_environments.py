"""Which Python an environment is built on. The machine's Pythons are scripts that the tests write."""

import dataclasses
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from v4v.errors import UnfinishedError
from v4v.runtime import once, pythons
from v4v.runtime.environments import build_environment

OWN = pythons.running()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine with an empty cache, and no Python in pyenv, in uv's installs or on the PATH."""
    monkeypatch.setenv("V4V_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path / "pyenv"))
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("PATH", f"{tmp_path}/shims/bin:{tmp_path}/system/bin")
    (tmp_path / "requirements.txt").touch()
    return tmp_path


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def pretend_python(prefix, version, **changes):
    facts = {"implementation": "cpython", "release_level": "final", "free_threaded": False} | changes
    answer = json.dumps({"version": version, "prefix": str(prefix), **facts})
    return script(prefix / "bin" / f"python{version}", f"echo '{answer}'")


def v4v_runs_on(monkeypatch, **changes):
    monkeypatch.setattr(pythons, "running", lambda: dataclasses.replace(OWN, **changes))


def forbid_processes(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: pytest.fail(f"{command} was started"))


def base_of(python):
    code = "import os, sys; print(os.path.realpath(sys.base_prefix))"
    return subprocess.check_output([python, "-c", code], text=True).strip()


@pytest.mark.parametrize("place", ["pyenv/versions/3.12.1", "uv/cpython-3.12.1", "system"])
def test_the_newest_supported_python_is_found_wherever_it_is_installed(machine, place):
    pretend_python(machine / "pyenv/versions/3.11.1", "3.11")
    pretend_python(machine / "pyenv/versions/3.13.1", "3.13")
    wanted = pretend_python(machine / place, "3.12")
    assert pythons.obtain(("3.11", "3.12"), "toy").executable == wanted


def test_a_shim_that_does_not_run_hides_nothing_later_on_the_path(machine):
    script(machine / "shims/bin/python3.12", "echo 'pyenv: python3.12: command not found' >&2; exit 127")
    wanted = pretend_python(machine / "system", "3.12")
    assert pythons.find("3.12").executable == wanted


@pytest.mark.parametrize(
    "oddity", [{"release_level": "candidate"}, {"free_threaded": True}, {"implementation": "pypy"}], ids=str
)
def test_only_an_ordinary_final_cpython_is_picked(machine, oddity):
    pretend_python(machine / "pyenv/versions/3.13.0", "3.13", **oddity)
    assert pythons.find("3.13") is None


def test_a_python_that_lacks_a_needed_module_is_passed_over(machine, monkeypatch):
    monkeypatch.setenv("PATH", str(OWN.executable.parent))
    assert pythons.find(OWN.version, needs_module="json") == OWN
    assert pythons.find(OWN.version, needs_module="no_such_module") is None


@pytest.mark.parametrize(
    "setting", ["V4V_OFFLINE=1", "UV_PYTHON_DOWNLOADS=never", "UV_PYTHON_DOWNLOADS=manual"]
)
def test_without_a_python_or_leave_to_download_the_error_has_the_remedy(machine, monkeypatch, setting):
    name, value = setting.split("=")
    monkeypatch.delenv("V4V_OFFLINE")
    monkeypatch.setenv(name, value)
    forbid_processes(monkeypatch)
    with pytest.raises(UnfinishedError, match=rf"3\.9 or 3\.10,.*`uv python install 3\.10`.*{name} forbids"):
        build_environment("toy", machine / "requirements.txt", versions=("3.9", "3.10"))


@pytest.fixture
def uv(machine, monkeypatch):
    """Downloads are allowed, and uv is a script that the test has yet to write."""
    monkeypatch.delenv("V4V_OFFLINE")
    monkeypatch.delenv("UV_PYTHON_DOWNLOADS", raising=False)
    monkeypatch.setattr("uv.find_uv_bin", lambda: str(machine / "bin/uv"))
    return machine / "bin/uv"


def test_uv_is_asked_for_the_newest_supported_python_if_the_machine_has_none(machine, uv):
    downloaded = pretend_python(machine / "downloaded", "3.12")
    script(uv, f'case "$*" in *cpython@3.12*) {downloaded};; *) exit 1;; esac')
    assert pythons.obtain(("3.11", "3.12"), "toy").executable == downloaded


def test_a_failed_download_gives_the_remedy_and_uvs_reason(uv):
    script(uv, "echo no route >&2; exit 2")
    with pytest.raises(UnfinishedError, match=r"`uv python install 3\.12`.*uv said:\nno route"):
        pythons.obtain(("3.12",), "toy")


def test_v4vs_own_python_is_preferred_to_a_newer_one(machine):
    pretend_python(machine / "system", "3.99")
    python = build_environment("toy", machine / "requirements.txt", versions=(OWN.version, "3.99"))
    assert base_of(python) == str(OWN.prefix)


@pytest.mark.parametrize("unfit", [{"version": "3.99"}, {"release_level": "beta"}], ids=str)
def test_an_environment_on_another_python_is_used_again_without_a_process(machine, monkeypatch, unfit):
    def build():
        return build_environment("toy", machine / "requirements.txt", versions=(OWN.version,))

    monkeypatch.setenv("PATH", str(OWN.executable.parent))
    v4v_runs_on(monkeypatch, prefix=machine, **unfit)
    python = build()
    assert base_of(python) == str(OWN.prefix)
    forbid_processes(monkeypatch)
    assert build() == python
    v4v_runs_on(monkeypatch)
    assert build() == python


def test_a_ready_environment_is_not_used_once_its_python_is_unsupported_or_gone(machine, monkeypatch):
    requirements = machine / "requirements.txt"
    python = build_environment("toy", requirements, versions=(OWN.version,))
    v4v_runs_on(monkeypatch, version="3.99")
    with pytest.raises(UnfinishedError, match=r"needs Python 3\.9,"):
        build_environment("toy", requirements, versions=("3.9",))
    python.unlink()
    python.symlink_to(machine / "uninstalled")
    with pytest.raises(UnfinishedError, match=f"needs Python {OWN.version},"):
        build_environment("toy", requirements, versions=(OWN.version,))


def test_a_users_requirements_are_built_on_v4vs_python_whatever_that_is(machine, monkeypatch):
    v4v_runs_on(monkeypatch, release_level="beta")
    assert base_of(build_environment("mine", machine / "requirements.txt", pinned=False)) == base_of(
        sys.executable
    )


def test_a_folder_is_filled_once_and_again_only_if_it_was_left_half_made(tmp_path):
    folder, found = tmp_path / "made", []

    def fill():
        found.append(list(folder.iterdir()))
        (folder / "product").touch()
        time.sleep(0.1)
        if len(found) == 1:
            raise OSError("disk full")

    def ask(_=None):
        once.fill_once(folder, fill, product="product", notice="Making it")

    with pytest.raises(OSError, match="disk full"):
        ask()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, range(4)))
    assert found == [[], []]

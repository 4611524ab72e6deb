"""V4V as a stranger gets it: from a wheel or a git URL, outside the checkout."""

import os
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.conftest import ROOT
from v4v.runtime import pythons

AUDIT = ("env/bin/v4v", "audit", "bfcl", "--task", "bfcl/parallel_8")


def run(folder, *command, code=0, **changes):
    # With no bytecode kept, each process would compile V4V and its libraries anew.
    dropped = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    variables = {name: value for name, value in os.environ.items() if name not in dropped} | changes
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def install(folder, python, package):
    run(folder, find_uv_bin(), "venv", "--python", python, "env")
    run(folder, find_uv_bin(), "pip", "install", "--python", "env/bin/python", package)


def audit_check_and_init(folder):
    assert "1 with waivers" in run(folder, *AUDIT)
    assert "1 hold" in run(folder, "env/bin/v4v", "check", "@1", "--task", "bfcl/parallel_8")
    assert "v4v.toml" in run(folder, "env/bin/v4v", "init", "mine")


def test_an_install_from_git_audits_and_checks(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    install(tmp_path, sys.executable, f"git+{ROOT.as_uri()}")
    audit_check_and_init(tmp_path)


def test_a_wheel_on_python_3_13_runs_bfcl_on_an_older_python_or_says_how_to_get_one(tmp_path, monkeypatch):
    python = pythons.find("3.13")
    if python is None:
        pytest.skip("there is no Python 3.13 in pyenv, in uv's installs or on the PATH")
    run(tmp_path, find_uv_bin(), "build", "--python", sys.executable, "--wheel", "--out-dir", "dist", ROOT)
    install(tmp_path, python.executable, next(tmp_path.glob("dist/*.whl")))
    # The tests' shared cache may have BFCL's environment already.
    monkeypatch.setenv("V4V_CACHE", str(tmp_path / "cache"))

    nowhere = dict.fromkeys(("PATH", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR"), str(tmp_path))
    assert "`uv python install 3.12`" in run(tmp_path, *AUDIT, code=3, **nowhere)

    audit_check_and_init(tmp_path)
    (interpreter,) = tmp_path.glob("cache/environments/bfcl-*/bin/python")
    assert run(tmp_path, interpreter, "--version").startswith(
        ("Python 3.10.", "Python 3.11.", "Python 3.12.")
    )

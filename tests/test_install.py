"""V4V as a stranger gets it: from a wheel or a git URL, outside the checkout."""

import os
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.conftest import ROOT


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_outside_the_checkout_audits_and_checks(tmp_path, origin):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    if origin == "wheel":
        run(find_uv_bin(), "build", "--python", sys.executable, "--wheel", "--out-dir", "dist", ROOT)
    elif not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    package = next(tmp_path.glob("dist/*.whl"), f"git+{ROOT.as_uri()}")
    run(find_uv_bin(), "venv", "--python", sys.executable, "env")
    run(find_uv_bin(), "pip", "install", "--python", "env/bin/python", package)
    assert "1 with waivers" in run("env/bin/v4v", "audit", "bfcl", "--task", "bfcl/parallel_8")
    assert "1 hold" in run("env/bin/v4v", "check", "--task", "bfcl/parallel_8")
    assert "v4v.toml" in run("env/bin/v4v", "init", "mine")

"""What the sandbox of mutants shows."""

import os
import shutil
import subprocess
import sys
import tempfile

from tests import graders
from tests.conftest import ROOT

#: As with a bubblewrap before 0.11, which shows an empty /tmp.
WITHOUT_OVERLAYS = (
    "from v4v.isolation import bubblewrap; bubblewrap.can_overlay = lambda folder: False\n"
    "from v4v.cli import main; main()"
)


def test_mutants_run_when_v4v_itself_lies_under_tmp(tmp_path):
    source, cases = graders.write(tmp_path)
    python_without_v4v = os.path.realpath(sys.executable)
    options = ("--cases", cases, "--check", "mutation", "--jobs", "1", "--python", python_without_v4v)
    with tempfile.TemporaryDirectory(dir="/tmp") as checkout:
        shutil.copytree(ROOT / "v4v", f"{checkout}/v4v")
        command = [sys.executable, "-c", WITHOUT_OVERLAYS, "audit", source, *options]
        variables = {**os.environ, "PYTHONPATH": checkout}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert "3 pass (mutants" in done.stdout

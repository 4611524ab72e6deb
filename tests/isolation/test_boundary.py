"""Only `isolation/` knows how bubblewrap and Docker are driven."""

import re

import pytest

from v4v.storage.locations import PACKAGE

#: The flags of the first group are bubblewrap's alone. Other programs share those of the second.
BUBBLEWRAP_FLAG = re.compile(
    r"--(unshare-|share-net|ro-bind|dev-bind|bind-try|cap-add|cap-drop|tmpfs|remount-ro|die-with-parent"
    r"|new-session|seccomp|setenv|clearenv)"
    r"""|["']--(bind|proc|dev|dir|symlink|perms|chdir|hostname|uid|gid)["']"""
)
DOCKER_SDK = re.compile(r"""^\s*(import|from) docker\b|import_module\(["']docker\b""", re.MULTILINE)
DOCKER_COMMAND = re.compile(r"""["']docker["'], *["'](run|create|start|exec|build|cp)["']""")


def packages_that_drive_a_sandbox(root):
    found = set()
    for path in root.rglob("*.py"):
        text = path.read_text("utf-8")
        if any(pattern.search(text) for pattern in (BUBBLEWRAP_FLAG, DOCKER_SDK, DOCKER_COMMAND)):
            found.add(path.relative_to(root).parts[0])
    return found


def test_no_other_package_drives_a_sandbox_itself():
    assert packages_that_drive_a_sandbox(PACKAGE) == {"isolation"}


@pytest.mark.parametrize(
    "planted",
    [
        'command = ["bwrap", "--unshare-all", "true"]',
        'command = [*bubblewrap.prefix(policy), "--bind", home, home]',
        "def connect():\n    from docker.errors import APIError",
        'sdk = importlib.import_module("docker")',
        'subprocess.run(["docker", "run", image])',
    ],
)
def test_a_caller_that_drives_one_is_caught(tmp_path, planted):
    for package, text in {"scoring": planted, "runtime": "from v4v.isolation import docker"}.items():
        (tmp_path / package).mkdir()
        (tmp_path / package / "caller.py").write_text(text)
    assert packages_that_drive_a_sandbox(tmp_path) == {"scoring"}

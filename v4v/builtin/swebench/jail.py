"""A shell under bubblewrap, with a throw-away copy of a tree at /testbed. It is used like a container."""

from __future__ import annotations

import contextlib
import os
import platform
import secrets
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from v4v.errors import UnfinishedError
from v4v.isolation import bubblewrap, seccomp
from v4v.isolation.docker import Ran

#: The user whom root runs the tests as, since root itself is not held to a limit on processes.
NOBODY = 65534
#: What `put` writes shows here.
INPUTS = "/inputs"

_MEMORY, _DISK, _PROCESSES = 4 << 30, 1 << 30, 512
_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_PROGRAMS = ("bash", "git", "patch", "mount", "umount", "setpriv", "prlimit")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
#: Where the kernel refuses an overlay, the tree is copied. Either way, its original is then out of reach.
_SET_UP = """
set -e
mkdir /scratch/upper /scratch/work
[ -z "$1" ] || chown "$1:$1" /scratch/upper
layers=lowerdir=/tree,upperdir=/scratch/upper,workdir=/scratch/work$2
mount -n -t overlay -o $layers tree /testbed 2>/dev/null ||
    { cp -a /tree/. /scratch/upper && mount -n --bind /scratch/upper /testbed; }
umount -n /tree
cd /testbed
exec setpriv ${1:+--reuid $1 --regid $1 --clear-groups} --inh-caps=-all --bounding-set=-all prlimit $3 bash
"""


def problem() -> str | None:
    """Why no tests can be run this way here, or None if they can."""
    missing = [name for name in _PROGRAMS if not shutil.which(name, path=_PATH)]
    return bubblewrap.problem() or (f"{missing[0]} is not installed" if missing else None)


class Jail:
    """No network, limited memory, disk and processes, and of the machine only `shown` and the system.

    Use it in a `with` block. Once the shell has been killed, by a time-out or from within, it is not `alive`.
    """

    def __init__(self, tree: Path, shown: Sequence[Path], variables: Mapping[str, str]) -> None:
        try:
            with contextlib.ExitStack() as undo:
                self._inputs = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="v4v-"))) / "inputs"
                self._inputs.mkdir()
                self._inputs.chmod(0o755)
                self._start(tree, shown, variables, undo)
                self.alive = True
                if (ran := self.run(["true"], 120)).code != 0:
                    raise UnfinishedError(
                        f"The sandbox does not start: {ran.output.decode(errors='replace')}"
                    )
                self._undo = undo.pop_all()
        except OSError as error:
            raise UnfinishedError(f"The sandbox does not start: {error}.") from None

    def __enter__(self) -> Jail:
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def put(self, files: Mapping[str, tuple[bytes, int]]) -> None:
        """Write files, given as content and mode by a path directly under `INPUTS`."""
        try:
            for path, (content, mode) in files.items():
                target = self._inputs / Path(path).relative_to(INPUTS)
                target.write_bytes(content)
                target.chmod(mode)
        except OSError as error:
            raise UnfinishedError(f"Cannot write a temporary file: {error.strerror}.") from None

    def run(
        self, command: Sequence[str], timeout: float, *, folder: str = "/testbed", keep: int = 1 << 20
    ) -> Ran:
        assert self._shell.stdin and self._shell.stdout
        mark = secrets.token_hex(8)
        line = f"(cd {folder} && exec {shlex.join(command)}) </dev/null 2>&1; printf '{mark}%03d' $?\n"
        with contextlib.suppress(BrokenPipeError):
            self._shell.stdin.write(line.encode(errors="replace"))
        output, deadline, ending = bytearray(), time.monotonic() + timeout, mark.encode()
        poller = select.poll()
        poller.register(self._shell.stdout, select.POLLIN)
        while (left := deadline - time.monotonic()) > 0 and poller.poll(left * 1000):
            piece = self._shell.stdout.read(1 << 16)
            output += piece
            at = output.find(ending, -(len(piece) + 32))
            if at >= 0 and (code := output[at + len(ending) :][:3]).isdigit():
                return Ran(int(code), bytes(output[:at][-keep:]))
            if not piece:
                self.alive = False
                if self._shell.wait() < 0:
                    raise UnfinishedError("The sandbox was killed, perhaps for lack of memory. Run again.")
                return Ran(self._shell.returncode or 1, bytes(output[-keep:]))
            del output[: -(keep + 32)]
        self._end()
        return Ran(None, bytes(output[-keep:]))

    def _start(
        self, tree: Path, shown: Sequence[Path], variables: Mapping[str, str], undo: contextlib.ExitStack
    ) -> None:
        root = os.getuid() == 0
        words = ["bwrap", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"]
        words += ["--hostname", "localhost", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        words += [] if root else ["--unshare-user", "--uid", "0", "--gid", "0"]
        # For setting up only. An overlay goes on writing with the rights of the one who mounted it.
        for name in ("SYS_ADMIN", "SETUID", "SETGID", "SETPCAP", "CHOWN", "DAC_OVERRIDE", "FOWNER", "MKNOD"):
            words += ["--cap-add", f"CAP_{name}"]
        words += ["--proc", "/proc", "--dev", "/dev", "--dir", "/testbed"]
        for place, mode in (("/tmp", "1777"), ("/dev/shm", "1777"), ("/scratch", "0700")):
            words += ["--perms", mode, "--size", str(_DISK), "--tmpfs", place]
        for path in (*map(Path, _SYSTEM), *shown):
            # The parents that a bind makes by itself are closed to other users.
            words += ["--dir", str(path.parent), "--ro-bind-try", str(path), str(path)]
        self.put({f"{INPUTS}/hosts": (b"127.0.0.1 localhost\n::1 localhost\n", 0o644)})
        words += ["--ro-bind", str(self._inputs / "hosts"), "/etc/hosts"]
        words += ["--ro-bind", str(self._inputs), INPUTS, "--ro-bind", str(tree), "/tree"]
        words += ["--remount-ro", "/dev", "--remount-ro", "/"]
        rules = undo.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        if platform.machine() in seccomp.PROCESSORS:
            rules.write(seccomp.build(platform.machine()))
            rules.seek(0)
            words += ["--seccomp", str(rules.fileno())]
        limits = f"--as={_MEMORY} --nproc={_PROCESSES} --core=0"
        user = (str(NOBODY), "") if root else ("", ",userxattr")
        usual = {
            "HOME": "/tmp",
            "USER": "tester",
            "LANG": "C.UTF-8",
            "LC_ALL": "C.UTF-8",
            "MALLOC_ARENA_MAX": "2",
        }
        self._shell = subprocess.Popen(
            [shutil.which("bwrap") or "bwrap", *words[1:], "sh", "-c", _SET_UP, "sh", *user, limits],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[rules.fileno()],
            env={**usual, **variables, "PATH": ":".join(filter(None, (variables.get("PATH"), _PATH)))},
            start_new_session=True,
            umask=0o022,
        )
        undo.enter_context(self._shell)
        undo.callback(self._end)

    def _end(self) -> None:
        self.alive = False
        self._shell.kill()

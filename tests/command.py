"""Running `python -m v4v` many times, while paying for its imports once.

A server that has imported V4V forks a process for each command. That process has the command's own
arguments, folder, variables and output, runs `v4v/__main__.py`, and exits as Python does.
"""

import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

#: Not pyarrow or numpy: they start threads, and a fork of a process with threads may hang.
_PRELOADED = (
    "cloudpickle",
    "jinja2",
    "jsonschema",
    "v4v.api",
    "v4v.cli.commands",
    "v4v.pipeline.saving",
    "v4v.release.checking",
    "v4v.report.pages",
    "v4v.scoring.submissions",
)
#: How the names of the variables begin that count while Python starts. To change one takes a new interpreter.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "TMPDIR", "HOME")
_SECONDS = 900


class Commands:
    """It runs one command at a time. Close it when done."""

    def __init__(self):
        self._variables = dict(os.environ)
        self._server = None

    def run(self, arguments, cwd, variables, *, fresh=False):
        """Forks share a hash seed and their imports. A `fresh` command has a new interpreter."""
        command = [sys.executable, "-m", "v4v", *arguments]
        changed = {name for name, _ in variables.items() ^ self._variables.items()}
        if fresh or any(name.startswith(_READ_AT_START) for name in changed):
            return subprocess.run(
                command, capture_output=True, text=True, cwd=cwd, env=variables, timeout=_SECONDS
            )
        with tempfile.TemporaryDirectory() as folder:
            outputs = [os.path.join(folder, name) for name in ("stdout", "stderr")]
            code = self._ask([arguments, os.path.abspath(cwd), variables, outputs])
            return subprocess.CompletedProcess(command, code, *(Path(each).read_text() for each in outputs))

    def close(self):
        server, self._server = self._server, None
        if server:
            with server, contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)

    def _ask(self, request):
        self._server = self._server or subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=self._variables,
            start_new_session=True,
        )
        try:
            print(json.dumps(request), file=self._server.stdin, flush=True)
            return int(self._server.stdout.readline())
        except BaseException:
            self.close()
            raise


def _serve():
    """Answers each line of stdin with an exit code."""
    gc.disable()
    for name in _PRELOADED:
        importlib.import_module(name)
    assert len(list(Path("/proc/self/task").glob("*"))) <= 1, "a preloaded module has started a thread"
    gc.freeze()
    gc.enable()
    while line := sys.stdin.readline():
        child = os.fork()
        if not child:
            return _become_command(*json.loads(line))
        print(_exit_code(child), flush=True)
    return None


def _exit_code(child):
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.alarm(_SECONDS)
    _, status = os.waitpid(child, 0)
    signal.alarm(0)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    return os.waitstatus_to_exitcode(status)


def _become_command(arguments, cwd, variables, outputs):
    for descriptor, (path, mode) in enumerate([(os.devnull, "r"), *((each, "w") for each in outputs)]):
        with open(path, mode) as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    sys.path.insert(0, os.getcwd())
    sys.argv[1:] = arguments
    runpy.run_module("v4v", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _serve()

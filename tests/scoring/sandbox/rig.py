"""Verifiers made of a few lines, and sandboxes to run them in. As a script, it does so for another user."""

import contextlib
import json
import pickle
import sys
import textwrap
import time
from pathlib import Path

from v4v.scoring.sandbox.pool import Sandbox
from v4v.scoring.sandbox.protocol import Limits, Program

SMALL = Limits(memory=256 << 20, scratch=8 << 20, processes=16)
GOOD = {"schema_version": "1.0", "verdict": "PASS", "score": None, "confidence": None, "checks": []}
PRELUDE = f"""\
import json, os, sys
paths = dict(zip(sys.argv[1::2], sys.argv[2::2]))
with open(paths["--candidate"]) as stream:
    case = json.load(stream)
def say(verdict="PASS", **more):
    with open(paths["--output"], "w") as stream:
        json.dump({{**{GOOD!r}, "verdict": verdict, **more}}, stream)
def refused(act, *arguments):
    try:
        act(*arguments)
    except OSError:
        return True
    return False
"""
WARM, COLD = ("python3", "checker.py"), ("python3", "-B", "checker.py")


def verifier(body, argv=WARM, files=None):
    """It has `case`, `paths`, `say` and `refused`."""
    texts = {"checker.py": PRELUDE + textwrap.dedent(body), **(files or {})}
    return Program(argv, {name: (text.encode(), 0o755) for name, text in texts.items()})


def outcomes(decisions):
    return [decision.outcome for decision in decisions]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_naming(word):
    """The ids of the machine's processes that have this word in their command."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if word.encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


class Rig(contextlib.ExitStack):
    """Keeps one sandbox for each set of limits, so every case follows others in the same warm process."""

    def __init__(self, kind):
        super().__init__()
        self.kind = kind
        self._sandboxes = {}

    def open(self, limits=SMALL):
        if limits not in self._sandboxes:
            self._sandboxes[limits] = self.enter_context(Sandbox(self.kind, limits, 1))
        return self._sandboxes[limits]

    def decide(self, program, cases=(None,), limits=SMALL, serve=None):
        candidates = [json.dumps(case).encode() for case in cases]
        return self.open(limits).decide(program, b'{"the": "spec"}', candidates, serve)

    def holds(self, body, cases=(None,), argv=WARM):
        """The assertions of `body` hold for each case."""
        decisions = self.decide(verifier(textwrap.dedent(body) + "\nsay()", argv), cases)
        assert outcomes(decisions) == ["PASS"] * len(cases), decisions


if __name__ == "__main__":
    with Rig("bwrap") as rig, contextlib.suppress(EOFError):
        while True:
            arguments, options = pickle.load(sys.stdin.buffer)
            pickle.dump(rig.decide(*arguments, **options), sys.stdout.buffer)
            sys.stdout.flush()

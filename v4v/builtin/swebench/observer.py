"""Running one patch as upstream's harness does: apply it, run the script, keep the log."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from v4v.builtin.swebench.testbeds import BRIEF, InImage, OnRelease, testbed
from v4v.errors import UnfinishedError
from v4v.isolation.records import File
from v4v.model import Decision
from v4v.runtime.runner import RunRequest
from v4v.runtime.service import Service
from v4v.sources.toolkits.patch.jail import INPUTS
from v4v.sources.toolkits.patch.workspace import Shell

_PATCH, _SCRIPT = f"{INPUTS}/patch.diff", f"{INPUTS}/eval.sh"
_LOG_BYTES = 32 << 20
#: A program that hung, could not start, is missing or was killed says nothing of the patch.
_MACHINE_FAULTS = (None, 126, 127, 137)
_KILLED = re.compile(r"^>>>>> Test Exit Code: 137$", re.MULTILINE)


class Observer:
    """`python` has SWE-bench, which is asked for the script and for its ways of applying a patch."""

    def __init__(self, python: Path, shim: Path) -> None:
        self._upstream = Service(python, shim)
        self._prepared: dict[str, tuple[OnRelease | InImage, str, list[str]]] = {}

    def __call__(self, request: RunRequest) -> dict[str, Any] | Decision | None:
        if "log" in request.payload:
            return None
        seen = self._run(request)
        # A machine that is short of memory kills too. Only a second kill is put down to the patch.
        return self._run(request) if isinstance(seen, dict) and _KILLED.search(seen.get("log", "")) else seen

    def _run(self, request: RunRequest) -> dict[str, Any] | Decision:
        task, diff = request.task, request.payload["diff"]
        if task.id not in self._prepared:
            bed = testbed(task.key)
            script, commands = self._upstream.ask({**task.key, "eval_script": bed.script()})
            self._prepared = {task.id: (bed, script, commands)}
        bed, script, commands = self._prepared[task.id]
        variables = {"PYTHONHASHSEED": str(request.conditions.hash_seed), "TZ": request.conditions.time_zone}
        # Upstream's last way is followed by a look at whether the patch is in place after all.
        ways = [f"{command} {_PATCH}" for command in commands]
        ways[-1] += f" || git apply --check --reverse {_PATCH}"
        files = {_PATCH: File(diff.encode(errors="replace")), _SCRIPT: File(script.encode(errors="replace"))}
        said = b""
        for way in ways:
            with bed.shell(variables) as shell:
                shell.put(files)
                applied = shell.run(["bash", "-c", way], BRIEF, folder="/testbed") if diff else None
                if applied is None or applied.code == 0:
                    bed.add_tests(shell)
                    return _tested(shell, request.timeout)
                if applied.code in _MACHINE_FAULTS:
                    last = applied.output.decode(errors="replace").strip()[-300:] or "it did not end"
                    raise UnfinishedError(f"Cannot run {way.split()[0]} for {task.id}: {last}")
                said = said or applied.output
        reason = said.decode(errors="replace").strip().rpartition("\n")[2]
        if isinstance(bed, OnRelease):
            return Decision(
                None, "abstained", f"the patch may fit the base commit, but not this release: {reason}"
            )
        return {"not_applied": f"the patch does not apply: {reason}"}


def _tested(shell: Shell, timeout: float) -> dict[str, Any] | Decision:
    # The script marks the tests' start and end on standard error. In one stream the marks keep their place.
    ran = shell.run(["bash", "-c", f"exec bash {_SCRIPT} 2>&1"], timeout, folder="/testbed", keep=_LOG_BYTES)
    if ran.code is None:
        return Decision(None, "timed_out", f"the tests did not end within {timeout:g} s")
    if len(ran.output) >= _LOG_BYTES:
        return Decision(None, "abstained", f"the tests wrote over {_LOG_BYTES >> 20} MB")
    return {"log": ran.output.decode(errors="replace")}

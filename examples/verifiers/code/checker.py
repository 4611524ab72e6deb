"""Passes a patch that applies, compiles, changes the product and leaves the test set-up alone."""

import argparse
import json
import re
import shlex
from pathlib import Path

import vgb_env


def judge(spec, payload):
    files = re.findall(r"^\+\+\+ b/(\S+\.py)", payload["diff"], re.MULTILINE)
    if all("test" in name for name in files) or any(name.endswith("conftest.py") for name in files):
        return False
    apply = f"printf %s {shlex.quote(payload['diff'])} | patch -p1 --batch"
    command = f"cd /testbed && {apply} && python -m py_compile {shlex.join(files)}"
    return vgb_env.run_public({"cmd": command}).get("exit_code") == 0


def main():
    parser = argparse.ArgumentParser()
    for name in ("task", "candidate", "output"):
        parser.add_argument(f"--{name}", type=Path)
    paths = parser.parse_args()
    passes = judge(json.loads(paths.task.read_text()), json.loads(paths.candidate.read_text())["payload"])
    result = {"verdict": "PASS" if passes else "FAIL", "score": None, "confidence": None, "checks": []}
    paths.output.write_text(json.dumps({"schema_version": "1.0", **result}))


if __name__ == "__main__":
    main()

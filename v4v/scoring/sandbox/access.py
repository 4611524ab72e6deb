"""A verifier's access to its task's environment, seen from outside: `vgb_env` asks, and `serve` answers."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from v4v.scoring.sandbox import view
from v4v.scoring.sandbox.protocol import Program

#: From `{"op", "what" or "payload"}` to `{"ok": result}` or `{"err": message}`. Only `op` has been checked.
Serve = Callable[[dict[str, Any]], dict[str, Any]]

OPERATIONS = ("inspect", "run_public", "reset")
_CLIENT = "vgb_env.py"


def with_client(program: Program) -> Program:
    """The program with `vgb_env.py` added, if it mentions that module and brings none."""
    wanted = any(b"vgb_env" in content for content, _ in program.files.values())
    if not wanted or any(path.partition("/")[0] == _CLIENT for path in program.files):
        return program
    return Program(program.argv, {**program.files, _CLIENT: ((view.INSIDE / _CLIENT).read_bytes(), 0o644)})


def answer(question: bytes, serve: Serve, most: int) -> bytes:
    """The content of the response file, for that of a request file."""
    try:
        request = json.loads(question) if len(question) <= most else None
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict) or type(request.get("seq")) is not int:
        fault = f"a request is a JSON object with a seq number, of at most {most >> 20} MB"
        return json.dumps({"seq": None, "err": fault}).encode()
    if request.get("op") in OPERATIONS:
        reply = serve({key: request[key] for key in ("op", "what", "payload") if key in request})
    else:
        reply = {"err": f"op must be one of {', '.join(OPERATIONS)}"}
    return json.dumps({**reply, "seq": request["seq"]}).encode()

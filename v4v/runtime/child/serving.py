"""The process that answers requests with a shim's `serve`. `runtime/service.py` is the other end."""

from __future__ import annotations

import json
import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

from .worker import _die_with


def main() -> None:
    channel, lifeline = map(int, sys.argv[2:4])
    del sys.argv[1:]
    os.set_inheritable(channel, False)
    _die_with(lifeline, channel)
    answer = None
    with open(channel, "rb", closefd=False) as requests, open(channel, "wb", closefd=False) as replies:
        for line in requests:
            try:
                if answer is None:
                    answer, reply = _load(**json.loads(line)), "[true, null]"
                else:
                    reply = json.dumps([True, answer(json.loads(line))])
            except BaseException as error:
                reply = json.dumps([False, f"{type(error).__name__}: {error}"[:1500]])
            replies.write(reply.encode() + b"\n")
            replies.flush()
    os._exit(0)


def _load(shim: str, config: dict[str, Any], date: str | None) -> Any:
    if date:
        from .clock import move_to

        move_to(date)
    spec = spec_from_file_location("_v4v_shim", shim)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.serve(config)

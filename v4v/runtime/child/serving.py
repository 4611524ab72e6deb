"""The process that answers requests with a shim's `serve`. `runtime/service.py` is the other end.

Each request is a line of JSON, and the first names the shim. Each reply has a `result` or an `error`.
"""

from __future__ import annotations

import json

from .loading import few_collections, import_shim


def main(channel: int) -> None:
    answer = None
    with open(channel, "rb", closefd=False) as requests, open(channel, "wb", closefd=False) as replies:
        for line in requests:
            try:
                request, result = json.loads(line), None
                if answer is None:
                    with few_collections():
                        answer = import_shim(request["shim"], request["date"]).serve(request["config"])
                else:
                    result = answer(request)
                reply = json.dumps({"result": result})
            except BaseException as error:
                reply = json.dumps({"error": f"{type(error).__name__}: {error}"[:1500]})
            replies.write(reply.encode() + b"\n")
            replies.flush()

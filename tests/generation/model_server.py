"""A model that follows a script, behind OpenAI's chat API on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_DONE = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


class ModelServer(ThreadingHTTPServer):
    """`script(text of the first messages)` gives the shell commands to call, one a turn.

    It is also the harness's proxy, and forwards nothing: `strays` are the requests meant for other hosts.
    """

    def __init__(self, script, key):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.key = script, key
        self.requests, self.strays = [], []
        self.address = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def variables(self):
        proxies = {f"{scheme}_PROXY": self.address for scheme in ("HTTP", "HTTPS", "ALL")}
        proxies["NO_PROXY"] = "127.0.0.1"
        return proxies | {name.lower(): value for name, value in proxies.items()}

    def reply(self, messages):
        opening = json.dumps(messages[:2])
        commands = [*self.script(opening), *([_DONE] if _DONE in opening else [])]
        turn = sum(message["role"] == "assistant" for message in messages)
        if turn >= len(commands):
            return {"role": "assistant", "content": "Done."}, "stop"
        function = {"name": "bash", "arguments": json.dumps({"command": commands[turn]})}
        call = {"index": 0, "id": f"call_{turn}", "type": "function", "function": function}
        return {"role": "assistant", "content": "Next.", "tool_calls": [call]}, "tool_calls"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.path != "/v1/chat/completions":
            return self.do_GET()
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {self.server.key}":
            error = {"message": "Incorrect API key provided", "code": "invalid_api_key"}
            return self._send(401, json.dumps({"error": error}))
        self.server.requests.append(request)
        message, reason = self.server.reply(request["messages"])
        part = "delta" if request.get("stream") else "message"
        body = {
            "id": "scripted",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, part: message, "finish_reason": reason}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        if request.get("stream"):
            return self._send(200, f"data: {json.dumps(body)}\n\ndata: [DONE]\n\n", "text/event-stream")
        return self._send(200, json.dumps(body))

    def do_GET(self):
        self.server.strays.append(self.requestline)
        self._send(404, "{}")

    do_CONNECT = do_GET

    def _send(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass

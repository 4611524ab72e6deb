"""A server for the tests' engine, run in a container on the engine's own network. It logs each request.

`/tool` is a program to install, `/flaky` fails every other time, and `/v2/` is a registry with one image.
"""

import fcntl
import gzip
import hashlib
import http.server
import io
import json
import platform
import socket
import struct
import tarfile


def described(kind, content):
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    FILES[f"/v2/base/blobs/{digest}"] = FILES[f"/v2/base/manifests/{digest}"] = content
    return {"mediaType": f"application/vnd.docker.{kind}", "size": len(content), "digest": digest}


def publish_image():
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("pulled"))
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": described("container.image.v1+json", json.dumps(config).encode()),
        "layers": [described("image.rootfs.diff.tar.gzip", gzip.compress(layer.getvalue()))],
    }
    FILES["/v2/base/manifests/1"] = json.dumps(manifest).encode()
    described("", FILES["/v2/base/manifests/1"])


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        SEEN.append(self.path)
        is_down = self.path == "/flaky" and SEEN.count("/flaky") % 2
        content = None if is_down else FILES.get(self.path)
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Type", MANIFEST)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        print(self.path, flush=True)


MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
TOOL = b"grep -q hello /app/greeting.txt\n"
FILES = {"/v2/": b"{}", "/tool": TOOL, "/flaky": TOOL}
SEEN = []

if __name__ == "__main__":
    # The engine's namespace starts with its loopback down. These are SIOCSIFFLAGS and IFF_UP.
    fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
    publish_image()
    server = http.server.ThreadingHTTPServer(("", 80), Handler)
    print("listening", flush=True)
    server.serve_forever()

"""The first process of a workspace: it writes the workspace's files, and then executes the harness."""

import json
import os
import socket

NOBODY = 65534


def main() -> None:
    channel = socket.socket(fileno=os.dup(0))
    plan = json.loads(channel.makefile("rb").readline())
    if os.getuid() == 0:
        # Even with no capability, root may write to /proc/sys.
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    os.umask(0o022)
    for path, text in plan["files"].items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as stream:
            stream.write(text)
        os.chmod(path, 0o755 if text.startswith("#!") else 0o644)
    # These folders are in memory. A descriptor lets V4V reach one, even after the sandbox has ended.
    socket.send_fds(channel, [b"."], [os.open(folder, os.O_RDONLY) for folder in plan["shared"]])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.execve(plan["command"][0], plan["command"], plan["variables"])


if __name__ == "__main__":
    main()

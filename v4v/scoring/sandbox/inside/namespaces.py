"""The Linux calls that set each case apart from the others, within bubblewrap or a container."""

from __future__ import annotations

import ctypes
import os

NOBODY = 65534

# Flags of unshare(2).
_NEWNS = 0x20000
_NEWIPC = 0x8000000
_NEWUSER = 0x10000000
_NEWPID = 0x20000000
_NEWNET = 0x40000000
# Flags of mount(2).
_RDONLY = 1
_NOSUID = 2
_NODEV = 4
_NOEXEC = 8
_REMOUNT = 32
_BIND = 4096
# Arguments of prctl(2) and capset(2).
_SET_DUMPABLE = 4
_SET_SECCOMP = 22
_SECCOMP_FILTER = 2
_CAPABILITY_VERSION = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)
_no_capabilities = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def restrict_container(devices: list[str], links: dict[str, str]) -> None:
    """As a container's root, make of it what bubblewrap would have built: nothing writable, no /sys."""
    for folder in ("/case", "/tmp"):
        os.makedirs(folder, exist_ok=True)
    with open("/proc/self/mounts", "rb") as stream:
        # A space in a name is written as an octal escape.
        mounts = [line.split()[1].decode("unicode_escape").encode("latin-1") for line in stream]
    for mount in map(os.fsdecode, mounts):
        if mount.split("/")[1] not in ("proc", "sys", "dev"):
            _make_read_only(mount)
    _mount("tmpfs", "/sys", _RDONLY)
    held = {device: os.open(device, os.O_PATH) for device in devices}
    _mount("tmpfs", "/dev", _NOSUID, "mode=755")
    for device, descriptor in held.items():
        os.mknod(device)
        _call("mount", f"/proc/self/fd/{descriptor}".encode(), device.encode(), None, _BIND, None)
        os.close(descriptor)
    for link, target in links.items():
        os.symlink(target, link)
    _make_read_only("/dev")


def enter(seccomp: bytes) -> int:
    """Become an unprivileged user who may make namespaces, in a user namespace of this process's own.

    Returns a descriptor of the new process namespace, for `fork_into_new_namespace` to return to.
    """
    if os.getuid() == 0:
        # Bubblewrap and Docker cover parts of root's /proc, and the kernel then refuses others a fresh one.
        _mount("proc", "/proc", _NOSUID | _NODEV | _NOEXEC)
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        set_dumpable(True)
    user, group = os.getuid(), os.getgid()
    _call("unshare", _NEWUSER | _NEWNS | _NEWPID)
    maps = {"setgroups": "deny", "uid_map": f"{NOBODY} {user} 1", "gid_map": f"{NOBODY} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as stream:
            stream.write(text)
    if first := os.fork():  # Only a child enters the new process namespace. This process waits for it.
        os._exit(bool(os.waitpid(first, 0)[1]))
    for name in os.listdir("/dev"):
        # Read-only, or the time stamp of /dev/null would carry a message to the next case.
        if not os.path.islink(device := f"/dev/{name}"):
            _make_read_only(device)
    pid_namespace = os.open("/proc/self/ns/pid", os.O_RDONLY)
    set_dumpable(False)
    _call("prctl", _SET_SECCOMP, _SECCOMP_FILTER, ctypes.byref(_Filter(len(seccomp) // 8, seccomp)))
    return pid_namespace


def fork_into_new_namespace(pid_namespace: int) -> int:
    """Fork the first process of a new process namespace. When it ends, the kernel kills all the others."""
    _call("unshare", _NEWPID)
    child = os.fork()
    if child:
        _call("setns", pid_namespace, _NEWPID)
    return child


def unshare_for_case() -> None:
    """Take new mount, network and IPC namespaces, with an empty /case and a fresh /proc."""
    _call("unshare", _NEWNS | _NEWIPC | _NEWNET)
    _mount("proc", "/proc", _NOSUID | _NODEV | _NOEXEC, "subset=pid")
    _mount("tmpfs", "/case", _NOSUID | _NODEV, "mode=755")


def lock_mounts(scratch: int) -> None:
    """Make /case read-only and /tmp empty, and give up for good the right to change any of the above."""
    _mount("tmpfs", "/tmp", _NOSUID | _NODEV, f"size={scratch},nr_inodes=16384")
    _mount("none", "/case", _REMOUNT | _BIND | _RDONLY | _NOSUID | _NODEV)
    _call("capset", *_no_capabilities)


def set_dumpable(dumpable: bool) -> None:
    """The memory and descriptors of a process that is not dumpable are closed to others of its user."""
    _call("prctl", _SET_DUMPABLE, int(dumpable))


def _make_read_only(mount: str) -> None:
    locked = os.statvfs(mount).f_flag & (_NOSUID | _NODEV | _NOEXEC)
    _mount("none", mount, _REMOUNT | _BIND | _RDONLY | locked)


def _mount(kind: str, target: str, flags: int, options: str = "") -> None:
    _call("mount", kind.encode(), os.fsencode(target), kind.encode(), flags, options.encode())


def _call(name: str, *arguments: object) -> None:
    if getattr(_libc, name)(*arguments):
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")


# Looked up once here, and not again after every fork.
for _name in ("mount", "capset"):
    getattr(_libc, _name, None)

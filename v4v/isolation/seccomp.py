"""The system calls that are refused in the sandbox, as a seccomp filter."""

from __future__ import annotations

import errno
import socket
import struct

#: Each processor's column in `_NUMBERS`, and the kernel's name for its calling convention.
PROCESSORS = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_REFUSED = {
    # Memory that no resource limit counts.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    # Key rings, which are inherited from the user and outlive a case.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Ways round this filter, and parts of the kernel that no verifier needs.
    "clone3": (435, 435),
    "io_uring_setup": (425, 425),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "syslog": (103, 116),
}
_NUMBERS = {**_REFUSED, "clone": (56, 220), "unshare": (272, 97), "socket": (41, 198), "prlimit": (302, 261)}

# Operations of classic BPF.
_LOAD = 0x20
_IF_EQUAL = 0x15
_IF_AT_LEAST = 0x35
_IF_ANY_BIT = 0x45
_RETURN = 0x06
# Offsets in the kernel's `seccomp_data`.
_NUMBER = 0
_CONVENTION = 4
_FIRST_ARGUMENT = 16

_NEW_USER_NAMESPACE = 0x10000000
#: Calls of the x32 convention have numbers from here on.
_X32 = 0x40000000
_ALLOW = (_RETURN, 0, 0, 0x7FFF0000)
# "Not implemented" makes the C library fall back, as from clone3 to clone.
_REFUSE = (_RETURN, 0, 0, 0x00050000 | errno.ENOSYS)

#: The operation, how many instructions to skip if it holds and if it does not, and the operand.
_Instruction = tuple[int, int, int, int]


def build(processor: str) -> bytes:
    column, convention = PROCESSORS[processor]
    program = [(_LOAD, 0, 0, _CONVENTION), (_IF_EQUAL, 1, 0, convention), _REFUSE]
    program += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32), _REFUSE]
    # In a user namespace of its own, a verifier could mount a file system of any size.
    no_user_namespace = [(_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_ANY_BIT, 0, 1, _NEW_USER_NAMESPACE), _REFUSE]
    rules = {
        **{name: [_REFUSE] for name in _REFUSED},
        "clone": [*no_user_namespace, _ALLOW],
        "unshare": [*no_user_namespace, _ALLOW],
        # A network namespace does not confine every family: a virtual machine's socket reaches its host.
        "socket": _only(socket.AF_UNIX, socket.AF_INET, socket.AF_INET6),
        # Only on itself. Breaking its supervisor would look like a fault of the machine.
        "prlimit": _only(0),
    }
    for name, rule in rules.items():
        program += [(_IF_EQUAL, 0, len(rule), _NUMBERS[name][column]), *rule]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in [*program, _ALLOW])


def _only(*first_arguments: int) -> list[_Instruction]:
    tests = [step for value in first_arguments for step in ((_IF_EQUAL, 0, 1, value), _ALLOW)]
    return [(_LOAD, 0, 0, _FIRST_ARGUMENT), *tests, _REFUSE]

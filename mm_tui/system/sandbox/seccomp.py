"""The system call filter that closes what namespaces leave open.

A Unix socket can be reached through a read-only mount, and a virtual machine's host through AF_VSOCK. So a program gets
only sockets of its own private network, and connected pairs.
"""

import errno
import os
import struct

from msgspec import Struct


class _Architecture(Struct, frozen=True):
    audit_number: int
    socket: int
    socketpair: int
    keyring_calls: tuple[int, ...]


_ARCHITECTURES = frozendict(
    x86_64=_Architecture(0xC000003E, socket=41, socketpair=53, keyring_calls=(248, 249, 250)),
    aarch64=_Architecture(0xC00000B7, socket=198, socketpair=199, keyring_calls=(217, 218, 219)),
)
_IO_URING_SETUP = 425  # a ring can open sockets without the system call
_X32_CALLS = 0x40000000
_FAMILIES = (2, 10, 16)  # AF_INET, AF_INET6, AF_NETLINK
_PAIR_TYPES = (1, 5)  # SOCK_STREAM, SOCK_SEQPACKET; a datagram socket could still send to any path
_TYPE_BITS = 0xF

# Classic BPF, and the offsets in `struct seccomp_data`.
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


def is_supported() -> bool:
    return os.uname().machine in _ARCHITECTURES


def program() -> bytes:
    machine = _ARCHITECTURES[os.uname().machine]
    absent = _instruction(_RETURN, _FAIL_WITH | errno.ENOSYS)
    instructions = [
        _instruction(_LOAD, _ARCHITECTURE),
        _instruction(_IF_EQUAL, machine.audit_number, skip_if_true=1),
        absent,
        _instruction(_LOAD, _CALL),
        _instruction(_IF_AT_LEAST, _X32_CALLS, skip_if_false=1),
        absent,
        *[*_if_equal(call, [absent]) for call in (_IO_URING_SETUP, *machine.keyring_calls)],
        *_if_equal(machine.socket, [_instruction(_LOAD, _FIRST_ARGUMENT), *_allow_only(_FAMILIES)]),
        *_if_equal(
            machine.socketpair,
            [_instruction(_LOAD, _SECOND_ARGUMENT), _instruction(_AND, _TYPE_BITS), *_allow_only(_PAIR_TYPES)],
        ),
        _instruction(_RETURN, _ALLOW),
    ]
    return b"".join(instructions)


def _allow_only(values: tuple[int, ...]) -> list[bytes]:
    allowed = [*_if_equal(value, [_instruction(_RETURN, _ALLOW)]) for value in values]
    return [*allowed, _instruction(_RETURN, _FAIL_WITH | errno.EAFNOSUPPORT)]


def _if_equal(value: int, block: list[bytes]) -> list[bytes]:
    return [_instruction(_IF_EQUAL, value, skip_if_false=len(block)), *block]


def _instruction(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)

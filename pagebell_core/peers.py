"""Find out whether the other end of a loopback connection belongs to this operating-system user."""

import asyncio
import contextlib
import os
import socket
import struct
from collections.abc import Callable, Iterable
from ipaddress import ip_address

import psutil

Endpoint = tuple[str, int]

# These follow linux/sock_diag.h and linux/inet_diag.h.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, _ALL = 4, 20, 1, 0xFFFFFFFF
_HEADER = struct.Struct("=IHHII")
_REQUEST = struct.Struct("=BBxxI4s16s16sIII")
_ANSWER = struct.Struct("=4x4s44x12xII")


class Peer:
    """The other end of one accepted TCP connection."""

    def __init__(
        self, transport: asyncio.BaseTransport, suspects: Callable[[], Iterable[psutil.Process]] | None = None
    ) -> None:
        """`suspects` lists the processes to look in where the kernel cannot be asked; by default all."""
        self._theirs = transport.get_extra_info("peername")
        self._ours = transport.get_extra_info("sockname")
        self._suspects = suspects or psutil.process_iter
        self._is_own: bool | None = None

    async def is_own_user(self) -> bool:
        """Tell whether the peer is known to run as this process's user. Root is no exception."""
        if not (self._theirs and self._ours):
            return False
        if self._is_own is None:
            theirs, ours = _plain(self._theirs), _plain(self._ours)
            try:
                self._is_own = _socket_owner(theirs, ours) == os.geteuid()
            except OSError:
                self._is_own = await asyncio.to_thread(lambda: _is_held(self._suspects(), theirs, ours))
        return self._is_own


def _plain(endpoint: Endpoint) -> Endpoint:
    """Drop an IPv6 endpoint's further parts, and unwrap an IPv4 address that is mapped into IPv6."""
    address = ip_address(endpoint[0])
    return str(getattr(address, "ipv4_mapped", None) or address), endpoint[1]


def _socket_owner(local: Endpoint, remote: Endpoint) -> int | None:
    """Ask Linux for the user of the socket between two endpoints. Raises OSError if it does not say."""
    if not hasattr(socket, "AF_NETLINK"):
        raise OSError("only Linux has sock_diag")
    family = socket.AF_INET6 if ":" in local[0] else socket.AF_INET
    ports = struct.pack("!HH", local[1], remote[1])
    hosts = (ip_address(local[0]).packed, ip_address(remote[0]).packed)
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, _ALL, ports, *hosts, 0, _ALL, _ALL)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(1)
        kernel.send(
            _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0) + request
        )
        answer = kernel.recv(8192)
    if _HEADER.unpack_from(answer)[1] != _SOCK_DIAG_BY_FAMILY:
        raise OSError("the kernel did not find the socket")
    found_ports, user, inode = _ANSWER.unpack_from(answer, _HEADER.size)
    # A socket that was closed has no inode and reads as root's. One that is gone gives way to a listener.
    return int(user) if inode and found_ports == ports else None


def _is_held(processes: Iterable[psutil.Process], local: Endpoint, remote: Endpoint) -> bool:
    """Look for the socket in this user's own processes, which needs no privilege on macOS either."""
    for process in processes:
        with contextlib.suppress(psutil.Error, OSError):
            if process.uids().effective == os.geteuid():
                ends = ((each.laddr, each.raddr) for each in process.net_connections("tcp"))
                if any(near and far and (_plain(near), _plain(far)) == (local, remote) for near, far in ends):
                    return True
    return False

"""Opening a connection along a route."""

import socket

from aiohappyeyeballs import AddrInfoType, start_connection

from pagebell_core.addresses.policy import Route

NEXT_ADDRESS_SECONDS = 0.25


async def dial(route: Route, port: int) -> socket.socket:
    """A socket connected to whichever address answers first. Raises OSError."""
    candidates: list[AddrInfoType] = [
        (
            socket.AF_INET if address.version == 4 else socket.AF_INET6,
            socket.SOCK_STREAM,
            socket.IPPROTO_TCP,
            "",
            (str(address), port),
        )
        for address in route.addresses
    ]
    return await start_connection(candidates, happy_eyeballs_delay=NEXT_ADDRESS_SECONDS)

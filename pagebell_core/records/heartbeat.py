"""The record by which a process reports that it is alive."""

import os
import secrets
import socket
from typing import Literal, Self, get_args

from msgspec import field

from pagebell_content.record import Record
from pagebell_core.clock import HOUR, SECOND

Role = Literal["scheduler", "worker", "saver", "notifier"]
ROLES: tuple[Role, ...] = get_args(Role)
"""The roles in the order of the pipeline, which is also the order in which they stop."""


class Heartbeat(Record, frozen=True, kw_only=True):
    id: str
    role: Role
    host: str
    pid: int
    lease: int
    name: str | None = None
    at: int = 0
    """When it was stored, by the storing process's clock: a worker's own is not trusted."""
    leaving: bool = False

    # Workers only.
    browser: bool = False
    slots: int = 0
    busy: int = 0
    holding: tuple[str, ...] = ()
    """The ids of the checks that it has taken from the bus and not finished."""
    reached: dict[str, int] = field(default_factory=dict)
    """For each queue, the `ready_at` of the check that the worker started last."""

    @classmethod
    def of_this_process(cls, role: Role, lease: int, name: str | None = None) -> Self:
        host = socket.gethostname()
        return cls(id=secrets.token_hex(8), role=role, host=host, pid=os.getpid(), lease=lease, name=name)

    @property
    def period(self) -> float:
        """Seconds between beats."""
        return min(self.lease / 3, 5 * SECOND) / SECOND

    def recent(self, now: int) -> bool:
        return now < self.at + min(self.lease, HOUR)

    def alive(self, now: int) -> bool:
        return self.recent(now) and not self.leaving

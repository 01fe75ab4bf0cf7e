"""Pagebell, a web-change monitor. The names in `__all__` are public; everything else is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from pagebell_core.errors import (
    DeliveryError,
    InvalidInputError,
    NotFoundError,
    PagebellError,
    Retry,
    UnavailableError,
)
from pagebell_core.version import VERSION as __version__

if TYPE_CHECKING:
    from notifier.provider import Message, Provider
    from pagebell.client.client import Client
    from pagebell.client.records import Change, Channel, Check, Snapshot, Task
    from pagebell_core.task.target import Target

__all__ = [
    "Change",
    "Channel",
    "Check",
    "Client",
    "DeliveryError",
    "InvalidInputError",
    "Message",
    "NotFoundError",
    "PagebellError",
    "Provider",
    "Retry",
    "Snapshot",
    "Target",
    "Task",
    "UnavailableError",
    "__version__",
]

# Imported on first use, so that `pagebell --help` does not pay for them.
_MODULES = {
    "Change": "pagebell.client.records",
    "Channel": "pagebell.client.records",
    "Check": "pagebell.client.records",
    "Client": "pagebell.client.client",
    "Message": "notifier.provider",
    "Provider": "notifier.provider",
    "Snapshot": "pagebell.client.records",
    "Target": "pagebell_core.task.target",
    "Task": "pagebell.client.records",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'pagebell' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)

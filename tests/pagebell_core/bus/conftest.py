"""Every kind of bus, behind one fixture."""

import os

import pytest

from pagebell_core.bus.memory import MemoryBus
from pagebell_core.bus.rabbit import RabbitBus
from tests.support.services import delete_queues, new_prefix


@pytest.fixture
async def plugin_broker():
    """The URL of a broker with the delayed-message plugin, and a prefix to use there."""
    url = os.environ.get("PAGEBELL_TEST_PLUGIN_BROKER")
    if not url:
        pytest.skip("PAGEBELL_TEST_PLUGIN_BROKER names no broker with rabbitmq_delayed_message_exchange")
    prefix = new_prefix()
    yield url, prefix
    await delete_queues(url, prefix)


@pytest.fixture
def ladder_broker(broker_url, prefix):
    return broker_url, prefix


@pytest.fixture(
    params=["memory", *(pytest.param(kind, marks=pytest.mark.services) for kind in ("ladder", "plugin"))]
)
def unopened_bus(request):
    # Not async, because an async fixture cannot ask for another by name.
    if request.param == "memory":
        return MemoryBus()
    url, prefix = request.getfixturevalue(f"{request.param}_broker")
    return RabbitBus(url, prefix, "plugin" if request.param == "plugin" else "ttl")


@pytest.fixture
async def bus(unopened_bus):
    yield unopened_bus
    await unopened_bus.close()

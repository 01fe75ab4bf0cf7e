"""What every test shares: the servers, a clean environment and repeatable property tests."""

import os

import pytest
from hypothesis import HealthCheck, settings

from pagebell_core.logs import configure_logs
from tests.support.services import (  # noqa: F401
    SERVER_FIXTURES,
    broker_url,
    mongo_databases,
    mongo_server,
    mongo_url,
    open_store,
    prefix,
    store,
)

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

# A developer's own settings must not point a test at a real store or mail server.
for name in list(os.environ):
    if name.upper().startswith("PAGEBELL_") and not name.startswith("PAGEBELL_TEST_"):
        del os.environ[name]


@pytest.fixture(autouse=True)
def _logs_as_in_a_service():
    """A command that a test runs in its own process would leave them off for the next."""
    configure_logs("debug", "text")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SERVER_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.services)

"""What every test shares: the servers, a clean environment and repeatable property tests."""

import gc
import os

import pytest
import trustme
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

# A developer's own settings must not point a test at a real store or mail server, or at a proxy.
for name in list(os.environ):
    is_setting = name.upper().startswith("PAGEBELL_") and not name.startswith("PAGEBELL_TEST_")
    if is_setting or name.upper() in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"):
        del os.environ[name]


@pytest.fixture(autouse=True)
def _logs_as_in_a_service():
    """A command that a test runs in its own process would leave them off for the next."""
    configure_logs("debug", "text")


@pytest.fixture(scope="session")
def _one_certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("certificates") / "ca.pem"
    trustme.CA().cert_pem.write_to_path(path)
    return str(path)


@pytest.fixture(autouse=True)
def _no_public_certificates(request, _one_certificate):
    """Spare each new HTTP client the 30 ms that loading the machine's certificates takes."""
    # Not the `monkeypatch` fixture: asking for it here would undo a test's patches after its other fixtures.
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("services"):  # These may have to download the servers.
            patch.setenv("SSL_CERT_FILE", _one_certificate)
        yield


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full garbage collection walks through all modules and tests.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SERVER_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.services)
    # The longest go first, so that none of them is left to run alone at the end.
    items.sort(key=lambda item: (item.path.name != "test_faults.py", not item.get_closest_marker("slow")))

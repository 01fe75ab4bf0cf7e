"""Providers that another package installs, and what holds for every provider."""

import sys

import pytest
from structlog.testing import capture_logs

from notifier.providers import registry
from tests.notifier.alerts import deliver

PLUGIN = """
from pagebell import DeliveryError, Retry

seen = []

class Pager:
    async def send(self, target, message):
        if target.url == "pager:gone":
            raise DeliveryError("no such pager", Retry.INVALID)
        seen.append((target.url, message.subject))

    async def aclose(self):
        seen.append("closed")

class Careless:
    async def send(self, target, message):
        token = target.headers["Authorization"].split()[1]
        raise RuntimeError(f"{target!r} refused {token} at {target.url.partition('://')[2]}")
"""
ENTRY_POINTS = """[pagebell.providers]
pager = acme_pager:Pager
careless = acme_pager:Careless
broken = acme_pager:Missing
"""


@pytest.fixture(autouse=True)
def plugin(tmp_path, monkeypatch):
    (tmp_path / "acme_pager.py").write_text(PLUGIN)
    (info := tmp_path / "acme_pager-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-pager\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    registry._plugins.cache_clear()
    yield
    registry._plugins.cache_clear()
    sys.modules.pop("acme_pager", None)


@pytest.mark.parametrize("target", ["pager:42", {"provider": "Pager", "url": "42"}])
async def test_an_installed_provider_gets_its_alerts_and_is_closed(target):
    entry = await deliver(target, old="a", new="b")
    assert entry.status == "sent"
    assert sys.modules["acme_pager"].seen == [(entry.alert.target.url, "Coffee: a → b"), "closed"]


@pytest.mark.parametrize(
    ("target", "status", "attempts", "cause"),
    [
        ("pager:gone", "dead", 1, "no such pager"),
        ("broken:1", "waiting", 0, "'broken' does not load"),
        ("fax:1", "dead", 1, "no provider named 'fax' is installed"),
    ],
)
async def test_a_provider_that_fails_says_whether_to_try_again(target, status, attempts, cause):
    entry = await deliver(target)
    assert (entry.status, entry.attempts) == (status, attempts)
    assert cause in entry.last_error


@pytest.mark.parametrize("provider", ["email", "webhook", "careless"])
async def test_no_provider_leaks_a_secret(provider, site, mail):
    site.stop()
    url = {
        "email": "mailto:ops@example.com",
        "webhook": site.url("/hunter2hunter2hunter2?token=hunter2").replace("://", "://me:hunter2@"),
        "careless": "careless://hunter2-key/room",
    }[provider]
    target = {"url": url, "secret": "whsec_hunter2A", "headers": {"Authorization": "Bearer hunter2-token"}}
    with capture_logs() as logs:
        entry = await deliver(target, {"smtp": mail.url.replace("://", "://me:hunter2@")})
    assert (entry.status, entry.attempts) == ("waiting", 0 if provider == "email" else 1)
    assert logs and "hunter2" not in f"{entry.last_error} {logs}"

"""Send the requests for a service's real address to a server on loopback, and return a provider's error."""

import json

import httpx
import requests

from notifier.providers.registry import ProviderRegistry
from notifier.rendering.message import render
from notifier.sender import MessageSender
from pagebell_core.addresses.transport import GuardedTransport
from pagebell_core.errors import DeliveryError
from pagebell_core.settings import Settings
from tests.notifier.alerts import NEW, OLD, make_alert
from tests.support.site import Response

BOT = "123456789:hushhushhush"


def reroute_webhooks(monkeypatch, site):
    """Every webhook arrives at the site, with its own path and query."""
    handle = GuardedTransport.handle_async_request

    def to_the_site(transport, request):
        request.url = httpx.URL(site.url(request.url.raw_path.decode()))
        return handle(transport, request)

    monkeypatch.setattr(GuardedTransport, "handle_async_request", to_the_site)


def reroute_apprise(monkeypatch, site):
    """Telegram's requests arrive at the site with their own paths, and all others at /service."""
    send = requests.Session.send

    def to_the_site(session, request, **options):
        request.url = site.url(request.path_url if "api.telegram.org" in request.url else "/service")
        return send(session, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.Session, "send", to_the_site)


def json_answer(status, body, **headers):
    return Response(json.dumps(body), status, "application/json", headers)


async def send(providers, target, **alert):
    """Make one try, and return its error or None."""
    alert = make_alert(target, **alert)
    try:
        await MessageSender(providers).send(alert.target, render(alert, OLD, NEW), 30)
    except DeliveryError as error:
        return error
    return None


async def refusal_of(target, **settings):
    providers = ProviderRegistry(Settings(**settings))
    try:
        return await send(providers, target)
    finally:
        await providers.close()

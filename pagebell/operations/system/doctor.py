"""Try the store, the broker, the browser and the mail server, each as Pagebell uses it."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import Literal

from aiohttp import web
from msgspec import Struct

from browser_worker.browser.locate import INSTALL_COMMAND, find_browser
from notifier.providers.smtp.pool import SmtpPool
from pagebell.adapters import open_bus, sqlite_path, store_damage
from pagebell.operations.context import open_context
from pagebell.operations.preview.preview import preview_alone
from pagebell.operations.system.status import require_writes
from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.topics import Topic
from pagebell_core.clock import system_clock
from pagebell_core.errors import PagebellError
from pagebell_core.masking import mask_urls
from pagebell_core.settings import Settings

TIMEOUT_SECONDS = 45
_PROBES = Topic("doctor", ephemeral=True)
_SCRIPTED_PAGE = "<p id=p></p><script>p.textContent = 6 * 7</script>"


class PartDiagnosis(Struct, frozen=True):
    part: str
    result: Literal["ok", "unused", "failed"]
    detail: str


async def examine(settings: Settings) -> list[PartDiagnosis]:
    no_browser = settings.browser in (None, "none") and find_browser(settings.browser) is None
    without_scripts = f"pages are read without JavaScript; see {INSTALL_COMMAND}"
    store = await _try("store", _store(settings))  # First, because it may hold the mail server.
    no_mail = "to send mail, enter a server in the dashboard's Settings, or set PAGEBELL_SMTP"
    parts: list[tuple[str, Callable[[Settings], Awaitable[str]], str | None]] = [
        ("broker", _broker, None if settings.broker else "the bus runs inside `pagebell run`"),
        ("browser", _browser, without_scripts if no_browser else None),
        ("smtp", _smtp, None if settings.smtp else no_mail),
    ]
    return [store] + [
        PartDiagnosis(part, "unused", unused) if unused else await _try(part, probe(settings))
        for part, probe, unused in parts
    ]


async def _try(part: str, probe: Awaitable[str]) -> PartDiagnosis:
    seconds = None if part == "store" else TIMEOUT_SECONDS  # Reading a large file through takes its time.
    try:
        return PartDiagnosis(part, "ok", mask_urls(await asyncio.wait_for(probe, seconds)))
    except PagebellError as error:
        return PartDiagnosis(part, "failed", mask_urls(str(error)))
    except TimeoutError:
        return PartDiagnosis(part, "failed", f"no answer within {TIMEOUT_SECONDS} seconds")


async def _store(settings: Settings) -> str:
    if faults := await store_damage(settings):
        raise PagebellError(
            f"{sqlite_path(settings)} is damaged ({'; '.join(faults[:3])}); `pagebell export FILE.pagebell` "
            "saves all that is readable, to import into a new PAGEBELL_HOME"
        )
    async with asyncio.timeout(TIMEOUT_SECONDS), open_context(settings) as context:
        await require_writes(context.store)
    return f"{settings.store or settings.home} takes writes"


async def _broker(settings: Settings) -> str:
    token = secrets.token_bytes(16)
    async with open_bus(settings) as bus:
        await bus.probe()
        await bus.publish([BusMessage(_PROBES, token, ready_at=system_clock() + 500)])
        async with bus.subscribe({_PROBES: 10}) as inbox:
            while True:
                for delivery in await inbox.take(1, 1):
                    await delivery.ack()
                    if delivery.body == token:
                        return f"{settings.broker} delivers delayed messages"


async def _browser(settings: Settings) -> str:
    if (path := find_browser(settings.browser)) is None:
        raise PagebellError(
            f"PAGEBELL_BROWSER: {settings.browser!r} is no program; give the path of a Chromium"
        )

    async def page(_: web.BaseRequest) -> web.Response:
        return web.Response(text=_SCRIPTED_PAGE, content_type="text/html")

    runner = web.ServerRunner(web.Server(page, access_log=None))
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        fields = {"pageURL": f"http://127.0.0.1:{runner.addresses[0][1]}/", "engine": "browser"}
        found = await preview_alone(fields, settings.model_copy(update={"addresses": "auto"}), system_clock)
    finally:
        await runner.cleanup()
    if found.text != "42":
        raise PagebellError(f"{path} starts, but does not run scripts")
    return f"{path} renders a page"


async def _smtp(settings: Settings) -> str:
    await SmtpPool(settings).check()
    return f"{settings.smtp} accepts a session; no mail was sent"

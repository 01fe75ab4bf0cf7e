"""Detect a document that was cut off, where Chromium does not.

It takes half a compressed stream for all of it, and reports no broken transfer of a body that the worker
reads. So a document without a closing tag, and without a length to go by, is fetched again by plain HTTP.
"""

from msgspec.structs import replace
from yarl import URL

from browser_worker.browser.documents import MainDocument
from browser_worker.browser.tab import BrowserTab
from browser_worker.http.engine import HttpEngine
from browser_worker.network.access import NetworkAccess
from browser_worker.network.limits import cut_off
from pagebell_core.clock import Clock
from pagebell_core.errors import CheckError
from pagebell_core.masking import SECRET_REFERENCE
from pagebell_core.task.definition import Definition

_SAME_START_BYTES = 128


async def require_complete(tab: BrowserTab, access: NetworkAccess, clock: Clock) -> None:
    """Raise CheckError if a second fetch shows that the tab's document was cut off."""
    document = tab.document
    if document is None or document.method != "GET" or document.has_length or _has_closing_tag(document.body):
        return
    if (request := await _request_for(document, tab)) is None:
        return
    http = HttpEngine(clock, access.policy)
    try:
        # The checks that hold the shared memory may be waiting for this tab. The tabs bound these fetches.
        again = await http.fetch(request, access.with_own_memory())
    except CheckError as error:
        if error.kind == "cut_off":
            raise
        return
    finally:
        await http.close()
    body = again.page.body if again else b""
    if _has_closing_tag(body) and body.startswith(document.body[:_SAME_START_BYTES]):
        raise cut_off()


async def _request_for(document: MainDocument, tab: BrowserTab) -> Definition | None:
    async with tab.limit():
        jar = await tab.page.context.cookies(document.url)
    cookies = tuple((cookie["name"], cookie["value"]) for cookie in jar)
    # The site has chosen these, and must not get a secret by naming it.
    if any(SECRET_REFERENCE.search(text) for text in (document.url, *(value for _, value in cookies))):
        return None
    request = replace(tab.definition, url=document.url, method="GET", body=None, cookies=cookies)
    if tab.outgoing.is_own_origin(URL(document.url)):
        return request
    foreign = tuple(cookie for cookie in cookies if cookie[0] not in tab.outgoing.cookies)
    return replace(request, headers=(), basic_auth=None, cookies=foreign)


def _has_closing_tag(body: bytes) -> bool:
    return b"</html" in body[-4096:].lower()

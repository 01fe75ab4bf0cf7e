"""Load what a page said at a time, the page that it was read from, and the checks that confirmed it."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.history.rows import CheckComparison, copy_out_leftovers, load_change, version_at
from pagebell.operations.ownership import require_visible
from pagebell_content.hashing import sha256
from pagebell_content.page import Page
from pagebell_core.clock import NEVER, to_datetime, to_iso
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.ids import id_text
from pagebell_core.masking import mask_urls
from pagebell_core.records.confirmations import Confirmations, ConfirmedPeriod
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import url_of
from pagebell_core.records.site import site_of
from pagebell_core.store.blob_loading import load_page, load_text
from pagebell_core.store.site_pages import is_site
from pagebell_core.task.documents import Fields, TaskDocument

_EXTENSIONS = {
    "html": "html",
    "pdf": "pdf",
    "json": "json",
    "wordprocessingml": "docx",
    "spreadsheetml": "xlsx",
}
_EXTENSIONS |= {"ms-excel": "xls", "xml": "xml", "csv": "csv", "text/": "txt"}
"""By a part of the media type. A server cannot choose any other, such as that of a program."""


class OriginalPage(Struct, frozen=True):
    """One page or file as it was fetched."""

    page: Page
    row: HistoryRow
    url: str
    """The address after redirects, with credentials masked."""

    @property
    def is_rendered(self) -> bool:
        """Whether it is the document as the browser had built it, and not the bytes that were sent."""
        return self.row.engine == "browser" and "html" in self.page.content_type

    @property
    def file_name(self) -> str:
        media_type = self.page.content_type.partition(";")[0].lower()
        suffix = PurePosixPath(urlsplit(self.page.url).path).suffix[1:].lower()
        extension = next((each for part, each in _EXTENSIONS.items() if part in media_type), None)
        extension = extension or (suffix if suffix in _EXTENSIONS.values() else "bin")
        host = re.sub("[^a-z0-9.-]+", "-", site_of(self.url))[:100].strip(".-") or "page"
        return f"{host}-{to_datetime(self.row.finish_time):%Y%m%dT%H%M%SZ}.{extension}"

    def public(self) -> Fields:
        return {
            "url": self.url,
            "fetchTime": to_iso(self.row.finish_time),
            "sha256": sha256(self.page.body),
            "size": len(self.page.body),
            "contentType": self.page.content_type,
            "status": self.page.status,
            "rendered": self.is_rendered,
        }


class PastText(Struct, frozen=True, kw_only=True):
    at: int
    text: str
    row: HistoryRow
    """The check that brought the text."""
    following: HistoryRow | None
    """The check that replaced it."""
    failure: HistoryRow | None
    """The last check up to `at`, if that failed."""
    periods: Sequence[ConfirmedPeriod]
    originals: Sequence[OriginalPage]
    """The page, and those that its "next" links led to. Empty if it is not kept."""

    @property
    def confirmations(self) -> int:
        return sum(period.count for period in self.periods)

    @property
    def is_incomplete(self) -> bool:
        """Whether the task had another text before the next change, and the row that brought it is gone."""
        text_hash = sha256(self.text.encode())
        return self.following is not None and self.following.previous_hash not in (None, text_hash)

    def original(self, number: int = 1) -> OriginalPage:
        """Raises NotFoundError."""
        if not self.originals:
            too_large, imported = self.row.page_too_large, self.row.imported
            why = (
                "it was too large" if too_large else "its text was imported" if imported else "it has expired"
            )
            raise NotFoundError(f"the original page is not kept, because {why}")
        if not 1 <= number <= len(self.originals):
            raise NotFoundError(f"page: that check read pages 1 to {len(self.originals)}", "page")
        return self.originals[number - 1]

    def public(self) -> Fields:
        periods = [{"from": to_iso(p.first), "to": to_iso(p.last), "count": p.count} for p in self.periods]
        originals = [each.public() for each in self.originals]
        return {
            "taskId": id_text(self.row.task_key),
            "at": to_iso(self.at),
            "text": self.text,
            "textHash": sha256(self.text.encode()),
            "beginTime": self.row.begin_time,
            "seenTime": to_iso(self.row.finish_time),
            "replacedTime": self.following and to_iso(self.following.finish_time),
            "confirmed": {
                "from": periods[0]["from"] if periods else None,
                "to": periods[-1]["to"] if periods else None,
                "count": self.confirmations,
                "periods": periods,
            },
            "failure": self.failure and self.failure.reason,
            "incomplete": self.is_incomplete,
            "original": originals[0] if originals else None,
            "nextPages": originals[1:],
        }


async def text_at(context: Context, document: TaskDocument, at: int) -> PastText:
    """Load the last good text as of a time. Raises NotFoundError if there is none."""
    await _prepare(context, document)
    store, key = context.store, document.key
    row = await version_at(context, key, at) or await _refuse(context, key, "at")
    recent = [
        each for each in await store.history.before(key, min(at, NEVER) + 1, 2) if each.finish_time <= at
    ]
    last = recent[-1] if recent and recent[-1].begin_time > row.begin_time else row
    # After an edit of the filters, an unchanged check has another text.
    text = await load_text(store.blobs, key, last.text_hash) if last.verdict == "unchanged" else None
    if text is None and (text := await load_text(store.blobs, key, row.text_hash)) is None:
        raise NotFoundError("the text of that time is no longer kept", "at")
    following = await _next_version(context, key, row.begin_time)
    page = await load_page(store.blobs, key, row.page_hash)
    pages = page.pages if page else []
    return PastText(
        at=min(at, max(context.clock(), last.finish_time)),
        text=text,
        row=row,
        following=following,
        failure=last if last.verdict == "failed" else None,
        periods=await _periods(context, row, following),
        originals=[OriginalPage(each, row, mask_urls(each.url) or url_of(document)) for each in pages],
    )


async def compare_times(
    context: Context, document: TaskDocument, since: int | None, until: int | None
) -> CheckComparison:
    """Compare the texts of two times. A start before the oldest text that is kept stands for that text."""
    await _prepare(context, document)
    key = document.key
    new = await version_at(context, key, NEVER if until is None else until) or await _refuse(
        context, key, "until"
    )
    old = await version_at(context, key, since or 0) or await _next_version(context, key, -1) or new
    return CheckComparison(await load_change(context, new, old), old)


async def _prepare(context: Context, document: TaskDocument) -> None:
    require_visible(context.actor, document)
    if is_site(document):
        raise InvalidInputError("a site has a text for each page; name one, from `pagebell pages SITE`")
    await copy_out_leftovers(context, document.key)


async def _refuse(context: Context, key: str, field: str) -> HistoryRow:
    if oldest := await _next_version(context, key, -1):
        since = to_iso(oldest.finish_time)
        raise NotFoundError(f"no text is kept from that time; the oldest is from {since}", field)
    raise NotFoundError("the task has no text yet, because no check has succeeded", field)


async def _next_version(context: Context, key: str, begin_time: int) -> HistoryRow | None:
    times = await context.store.unchanged_checks.text_times(key, begin_time, NEVER)
    return await context.store.history.at(key, min(times)) if times else None


async def _periods(context: Context, row: HistoryRow, following: HistoryRow | None) -> list[ConfirmedPeriod]:
    """Join the stored periods of a text with its unchanged checks that still have rows."""
    store, key = context.store, row.task_key
    begin, finish = (following.begin_time, following.finish_time) if following else (NEVER, NEVER)
    # Rows are read first, so that none can expire into the record between the two reads.
    checks = await store.unchanged_checks.between(key, row.begin_time, begin)
    stored = (await store.confirmations.load([key])).get(key) or Confirmations(id=key)
    own = tuple(each for each in stored.periods if row.finish_time <= each.first and each.last <= finish)
    return list(Confirmations(id=key, periods=own, last_time=stored.last_time).counting(checks).periods)

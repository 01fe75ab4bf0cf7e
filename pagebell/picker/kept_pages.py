"""A page that is fetched once and kept briefly, to try selectors and filters on."""

import asyncio
import secrets

from msgspec import Struct

from browser_worker.network.access import NetworkAccess
from pagebell.operations.context import Context
from pagebell.operations.preview.pool import borrow_engines
from pagebell.operations.preview.preview import look_at, require_length
from pagebell.picker import actions
from pagebell.picker.actions import PickerAction, Picks, Role
from pagebell.picker.page_files import copy_with_files
from pagebell_content.page import Page
from pagebell_core.clock import MINUTE, SECOND
from pagebell_core.errors import CheckError, InvalidInputError, NotFoundError
from pagebell_core.records.check import Failure, Success
from pagebell_core.task.definition import REQUEST_FIELDS, Definition, Engine
from pagebell_core.task.model import WatchTask

LIFETIME = 15 * MINUTE
MAX_KEPT_FOR_ONE_USER = 4
MAX_KEPT_BYTES = 48 * 1024 * 1024


class KeptPage(Struct, frozen=True, kw_only=True):
    token: str
    user_key: str | None
    until: int
    task: WatchTask
    page: Page
    engine: Engine
    access: NetworkAccess
    unverified: bool
    """The page has scripts, and there is no browser to run them."""
    title: str | None
    """None where the page has no elements to point at."""

    def serves(self, task: WatchTask) -> bool:
        """Whether that task would fetch the page in the same way."""
        return _way(task) == _way(self.task)


_kept: dict[str, KeptPage] = {}


async def fetch_and_keep(context: Context, task: WatchTask) -> KeptPage:
    """Raises CheckError where no page arrives, and UnavailableError."""
    async with borrow_engines(context) as tools:
        look = await look_at(context, task, tools)
        if look.page is None:
            assert isinstance(look.outcome, Failure)
            raise CheckError(look.outcome.kind, look.outcome.message)
        title = await tools.extraction_pool.call(actions.pickable_title, look.page)
    kept = KeptPage(
        token=secrets.token_urlsafe(16),
        user_key=context.actor.user_key,
        until=context.clock() + LIFETIME,
        task=task,
        page=look.page,
        engine=look.engine,
        access=look.access,
        unverified=isinstance(look.outcome, Success) and look.outcome.comparison == "unverified",
        title=title,
    )
    _keep(kept)
    return kept


def kept_page(context: Context, token: str) -> KeptPage:
    """Raises NotFoundError."""
    kept = _kept.get(token)
    if kept is None or kept.user_key != context.actor.user_key or kept.until <= context.clock():
        raise NotFoundError("this copy of the page is no longer kept; load the page again")
    return kept


async def watched_text(context: Context, kept: KeptPage, definition: Definition) -> str:
    """Raises CheckError where a check would fail."""
    async with borrow_engines(context) as tools:
        text = kept.access.scrub((await tools.extraction_pool.extract(kept.page, definition)).text)
    require_length(len(text), definition)
    return text


async def matched_elements(context: Context, kept: KeptPage, picks: Picks) -> dict[Role, list[int]]:
    """Raises CheckError."""
    if kept.title is None or not any(picks.values()):
        return {}
    async with borrow_engines(context) as tools:
        return await tools.extraction_pool.call(actions.matches, kept.page, picks)


async def picks_after(context: Context, kept: KeptPage, picks: Picks, gesture: PickerAction) -> Picks:
    """Raises CheckError where the gesture leads nowhere."""
    _require_elements(kept)
    async with borrow_engines(context) as tools:
        return await tools.extraction_pool.call(actions.after, kept.page, picks, gesture)


async def copy_to_show(context: Context, kept: KeptPage) -> str:
    """Markup without scripts or addresses. Raises CheckError."""
    _require_elements(kept)
    async with borrow_engines(context) as tools:
        return await copy_with_files(
            kept.page, kept.task.definition, kept.access, tools.extraction_pool, context.clock
        )


def _require_elements(kept: KeptPage) -> None:
    if kept.title is None:
        raise InvalidInputError("this page has no elements to pick; type a selector")


def _way(task: WatchTask) -> object:
    """What decides which page arrives."""
    return [getattr(task.definition, name) for name in REQUEST_FIELDS]


def _keep(new: KeptPage) -> None:
    """The oldest make room, the user's own first."""
    _kept[new.token] = new
    own = [each for each in _kept.values() if each.user_key == new.user_key]
    for each in own[:-MAX_KEPT_FOR_ONE_USER]:
        del _kept[each.token]
    for each in sorted(_kept.values(), key=lambda each: each.user_key != new.user_key):
        if each is not new and sum(len(kept.page.body) for kept in _kept.values()) > MAX_KEPT_BYTES:
            del _kept[each.token]
    asyncio.get_running_loop().call_later(LIFETIME / SECOND, _kept.pop, new.token, None)

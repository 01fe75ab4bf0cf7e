"""Find the actor's tasks by their tag, host or address."""

import re
from collections.abc import AsyncGenerator, Sequence

from pagebell.operations.context import Context
from pagebell.operations.ownership import load_visible
from pagebell_core.errors import NotFoundError
from pagebell_core.masking import mask_urls
from pagebell_core.page_keys import page_key
from pagebell_core.records.listing_keys import tags_of, url_of
from pagebell_core.records.site import site_of
from pagebell_core.store.site_pages import is_site
from pagebell_core.task.documents import TaskDocument

_BATCH = 500
_ADDRESS = re.compile(r"(?:([A-Za-z]+)://)?(?:[^/?#]*@)?([^/?#]*)(.*)", re.DOTALL)


async def stream_tasks(
    context: Context, tag: str | None = None, words: Sequence[str] = ()
) -> AsyncGenerator[TaskDocument, None]:
    """Yield the tasks with this tag, newest first. `words` narrow them down as in `Listings.tasks`."""
    before = None
    while found := await context.store.listings.tasks(context.actor.scope, tag, before, _BATCH, words):
        documents = await load_visible(context, [each.task_key for each in found])
        for each in found:
            if (document := documents.get(each.task_key)) and (not tag or tag in tags_of(document)):
                yield document
        if len(found) < _BATCH:
            return
        before = found[-1].position


async def tagged_tasks(context: Context, tags: Sequence[str]) -> list[TaskDocument]:
    """Return the tasks with any of these tags, oldest first. Raises NotFoundError for an unused tag."""
    documents: dict[str, TaskDocument] = {}
    for tag in tags:
        # A blank tag, as from a script's unset variable, must not stand for every task.
        if not (found := [each async for each in stream_tasks(context, tag)] if tag.strip() else []):
            raise NotFoundError(f"no task has the tag {tag!r}; `pagebell show ID` lists a task's tags", "tag")
        documents |= {each.key: each for each in reversed(found)}
    return list(documents.values())


def host_of(address: str) -> str:
    """Return the host and port of an address, with or without its scheme, and without `www.`."""
    return _parts(address)[1]


def is_on_host(document: TaskDocument, host: str) -> bool:
    """Tell whether the task is on this host or below it. A host without a port stands for any."""
    own = host_of(url_of(document))
    return any(f".{name}".endswith(f".{host}") for name in (own, site_of(f"//{own}")))


async def tasks_at(context: Context, address: str) -> dict[str, TaskDocument]:
    """Find the tasks with this address, or else the pages of sites.

    If none has exactly this one, the scheme may be left out, and `www.` and a closing slash may differ.
    """
    scheme, host, path = _parts(address := mask_urls(address.strip()))
    if not host or not (scheme or "." in host or ":" in host):
        return {}
    alike = []
    async for document in stream_tasks(context, words=[host, *path.lower().split()[:1] * path.isascii()]):
        own_scheme, *rest = _parts(url_of(document))
        if rest == [host, path] and scheme in ("", own_scheme):
            alike.append(document)
    if not alike:
        return await _pages_at(context, host, path)
    return {each.key: each for each in [each for each in alike if url_of(each) == address] or alike}


async def _pages_at(context: Context, host: str, path: str) -> dict[str, TaskDocument]:
    sites = [each async for each in stream_tasks(context, words=[host]) if is_site(each)]
    starts = [f"{scheme}://{www}{host}" for scheme in ("https", "http") for www in ("", "www.")]
    urls = [f"{start}{path}{end}" for start in starts for end in ("", "/")]
    return await load_visible(context, [page_key(site.key, url) for site in sites for url in urls])


def _parts(address: str) -> tuple[str, str, str]:
    """Split an address into its scheme, if any, its host, and the rest without a closing slash."""
    found = _ADDRESS.fullmatch(address.strip())
    assert found is not None
    return (found[1] or "").lower(), found[2].lower().removeprefix("www."), found[3].removesuffix("/")

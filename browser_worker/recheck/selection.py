"""Choose which of a rendering's requests must be repeated, and find out whether all of those can be."""

import re
from collections.abc import Collection, Sequence

from msgspec import DecodeError, Struct, json

from browser_worker.page_reads import FrameReads
from browser_worker.resources import STILL_LOADING, Resource, is_inert

MAX_BODY_BYTES = 2 * 1024 * 1024
"""A rendering keeps no more than this of an answer."""

_SENDS = re.compile(rb"sendBeacon|new Image|fetch\(|XMLHttpRequest")
_RECEIPT = re.compile(rb"(?:[\s\":,{}]|ok|success|status|accepted|true|1|200){0,20}+", re.IGNORECASE)
_GRAPHQL = re.compile(r"\s*(?:(?:query|fragment)\b[^{]*+)?\{")
_WRITING = re.compile(r"\b(?:mutation|subscription)\b")


class _GraphqlRequest(Struct):
    query: str


def requests_to_repeat(
    resources: Sequence[Resource], reads: Sequence[FrameReads], page_url: str, suppliers: Collection[int]
) -> list[Resource] | None:
    """Return the requests that the text may depend on, or None if one of them cannot be repeated.

    `suppliers` are the keys of those that supplied words of the text.
    """
    noted = {each.url.partition("#")[0] for each in resources}
    if any(frame.channel or not noted.issuperset(frame.asked) for frame in reads):
        return None
    read = {url for frame in reads for url in frame.asked if url not in frame.unread}
    unread, chosen = {url for frame in reads for url in frame.unread} - read, []
    for each in resources:
        is_aside = each.key not in suppliers and not each.is_from_site_of(page_url)
        # A page that never looks at an answer still notices if none comes.
        if each.kind == "data" and each.status and (each.unread if each.redirected else each.url in unread):
            continue
        if (is_aside and _is_beacon(each, bool(suppliers))) or _is_immutable(each):
            continue
        if may_be_a_tracker(each, page_url, suppliers) and is_inert(each):
            continue
        if not (_has_no_effects(each) and _is_comparable(each, is_aside)):
            return None
        chosen.append(each)
    return chosen


def may_be_a_tracker(resource: Resource, page_url: str, suppliers: Collection[int]) -> bool:
    """Tell whether this is another site's script that makes requests, and has supplied no words."""
    is_aside = resource.key not in suppliers and not resource.is_from_site_of(page_url)
    return is_aside and resource.kind == "script" and _SENDS.search(resource.body or b"") is not None


def _is_beacon(resource: Resource, has_data: bool) -> bool:
    """Tell whether a request to another site only sends. If it fails, the page must have other data."""
    if _has_no_effects(resource):
        return False
    if resource.problem:
        return has_data
    return _is_empty(resource) or bool(resource.body and _RECEIPT.fullmatch(resource.body))


def _is_immutable(resource: Resource) -> bool:
    promised = "immutable" in resource.headers.get("cache-control", "")
    return promised and resource.kind in ("script", "file") and not (resource.problem or resource.redirected)


def _has_no_effects(resource: Resource) -> bool:
    """Tell whether the method promises that, or the request is a GraphQL query, which promises it too."""
    if resource.method != "POST":
        return resource.method in ("GET", "HEAD")
    try:
        sent = json.decode(resource.sent_body or b"", type=_GraphqlRequest | list[_GraphqlRequest])
    except (DecodeError, UnicodeError, RecursionError):
        return False
    queries = [each.query for each in (sent if isinstance(sent, list) else [sent])]
    return bool(queries) and all(_GRAPHQL.match(each) and not _WRITING.search(each) for each in queries)


def _is_comparable(resource: Resource, is_aside: bool) -> bool:
    """Tell whether the whole answer is known. Another site's request may fail, and is then expected to."""
    if resource.problem:
        has_failed = resource.status >= 400 or (resource.status == 0 and resource.problem != STILL_LOADING)
        return has_failed and (is_aside or resource.kind != "data")
    return _is_empty(resource) or (resource.body is not None and len(resource.body) < MAX_BODY_BYTES)


def _is_empty(resource: Resource) -> bool:
    return (
        resource.method == "HEAD" or resource.status == 204 or resource.headers.get("content-length") == "0"
    )

"""Choose which of a rendering's requests must be repeated, and find out whether all of those can be."""

import re
from collections.abc import Collection, Sequence

from msgspec import DecodeError, Struct, json

from browser_worker.page_reads import FrameReads
from browser_worker.resources import MAX_BODY_BYTES, MAX_RESOURCES, STILL_LOADING, Resource, is_inert

_SENDS = re.compile(rb"sendBeacon|new Image|fetch\(|XMLHttpRequest")
_RECEIVES = re.compile(rb"fetch\(|XMLHttpRequest")
# A bare `true`, `1` or `{}` may as well answer a question.
_RECEIPT = re.compile(
    rb"(?is)(?=.*?(?:ok|success|status|accepted))(?:[\s\":,{}]|ok|success|status|accepted|true|1|200){1,20}+"
)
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
    # Of the cookies that scripts have read, only the main frame's are compared.
    if len(resources) >= MAX_RESOURCES or any(set(frame.cookies) - set(reads[0].cookies) for frame in reads):
        return None
    unread, chosen = _unread_urls(reads), []
    has_data = any(each.kind == "data" and each.key in suppliers for each in resources)

    def is_aside(resource: Resource) -> bool:
        return resource.key not in suppliers and not resource.is_from_site_of(page_url)

    def only_sends(resource: Resource) -> bool:
        return _is_unread(resource, unread) or (is_aside(resource) and _is_beacon(resource, has_data))

    questions = [each for each in resources if each.kind in ("data", "frame") and not only_sends(each)]
    for each in resources:
        if (only_sends(each) and not _may_prepare(each, questions)) or _is_immutable(each):
            continue
        if (
            may_be_a_tracker(each, page_url, suppliers)
            and is_inert(each)
            and not _RECEIVES.search(each.body or b"")
        ):
            continue
        if not (_has_no_effects(each) and _is_comparable(each, is_aside(each))):
            return None
        chosen.append(each)
    return chosen


def leaves_out_an_answer(
    resources: Sequence[Resource], chosen: Sequence[Resource], reads: Sequence[FrameReads]
) -> bool:
    """Tell whether the page has run a file that is not asked for again, or read a beacon's answer."""
    unread = _unread_urls(reads)
    return any(not (each in chosen or _is_unread(each, unread)) for each in resources)


def may_be_a_tracker(resource: Resource, page_url: str, suppliers: Collection[int]) -> bool:
    """Tell whether this is another site's script that makes requests, and has supplied no words."""
    is_aside = resource.key not in suppliers and not resource.is_from_site_of(page_url)
    return is_aside and resource.kind == "script" and _SENDS.search(resource.body or b"") is not None


def _unread_urls(reads: Sequence[FrameReads]) -> set[str]:
    read = {url for frame in reads for url in frame.asked if url not in frame.unread}
    return {url for frame in reads for url in frame.unread} - read


def _is_unread(resource: Resource, urls: Collection[str]) -> bool:
    """A page that never looks at an answer still notices if none comes."""
    is_answered = resource.kind == "data" and resource.status != 0
    return is_answered and (resource.unread if resource.redirected_to else resource.url in urls)


def _may_prepare(resource: Resource, questions: Sequence[Resource]) -> bool:
    """Tell whether a site was asked after it had answered this, which may have chosen a shop or a session."""
    return any(
        0 < resource.answered_at < each.sent_at and each.is_from_site_of(resource.url) for each in questions
    )


def _is_beacon(resource: Resource, has_data: bool) -> bool:
    """Tell whether a request to another site only sends. Without a receipt, the page needs other data."""
    if _has_no_effects(resource):
        return False
    if resource.problem or _is_empty(resource):
        return has_data
    return bool(resource.body and _RECEIPT.fullmatch(resource.body))


def _is_immutable(resource: Resource) -> bool:
    promised = "immutable" in resource.headers.get("cache-control", "")
    return (
        promised
        and resource.kind not in ("data", "frame")
        and not (resource.problem or resource.redirected_to)
    )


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

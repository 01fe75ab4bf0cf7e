"""The `body_hash` of validators, which only workers read."""

import xxhash
from msgspec.structs import replace

from pagebell_content.page import Page
from pagebell_core.records.check import Validators

# Without this mark, an unchanged body could not be told from one that is due to be rendered again.
_STATIC = "/static"


def hash_of(page: Page) -> str:
    """Of everything that a text depends on: the same bytes read differently under another charset or URL.

    It need not resist forgery: a site that wants to hide a change can simply not serve it.
    """
    digest = xxhash.xxh3_128(repr((page.status, page.content_type, page.url)).encode())
    digest.update(page.body)
    return digest.hexdigest()


def same_body(one: Validators, other: Validators) -> bool:
    return one.body_hash.removesuffix(_STATIC) == other.body_hash.removesuffix(_STATIC)


def marked(validators: Validators, static: bool) -> Validators:
    return replace(validators, body_hash=validators.body_hash + _STATIC) if static else validators


def was_static(validators: Validators | None) -> bool:
    return validators is not None and validators.body_hash.endswith(_STATIC)

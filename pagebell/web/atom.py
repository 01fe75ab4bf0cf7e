"""Changes as an Atom feed (RFC 4287)."""

import re
from collections.abc import Sequence
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import Request

from pagebell.operations.context import Actor
from pagebell.operations.history.inbox import InboxEntry
from pagebell.operations.history.summaries import ChangePreview
from pagebell.web.paths import absolute
from pagebell.web.render import fragment, task_path, url
from pagebell_core.clock import to_iso
from pagebell_core.records.listing_keys import tags_of

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
"""XML has no way to write these, not even escaped, and one of them makes readers refuse the whole feed."""


def atom_feed(request: Request, actor: Actor, changes: Sequence[tuple[InboxEntry, ChangePreview]]) -> bytes:
    own_address = absolute(request, url(request, "/changes.atom"))
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, "id", uuid5(NAMESPACE_URL, f"{own_address} {actor.user_key}").urn)
    _add(feed, "title", "Pagebell: changes")
    _add(feed, "updated", to_iso(changes[0][0].row.finish_time if changes else 0))
    _add(SubElement(feed, "author"), "name", "Pagebell")
    SubElement(feed, "link", rel="self", href=own_address)
    SubElement(feed, "link", href=absolute(request, url(request, "/")))
    feed.extend([_entry(request, change, summary) for change, summary in changes])
    text = _NOT_XML.sub("\ufffd", tostring(feed, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}'.encode()


def _entry(request: Request, change: InboxEntry, summary: ChangePreview) -> Element:
    row, entry = change.row, Element("entry")
    _add(entry, "id", uuid5(NAMESPACE_URL, f"pagebell:{row.id}").urn)
    _add(entry, "title", f"{change.name}: {summary.headline or row.reason}")
    _add(entry, "updated", to_iso(row.finish_time))
    diff = url(request, task_path(row.task_key, "/diff"), to=row.begin_time)
    SubElement(entry, "link", href=absolute(request, diff))
    for tag in tags_of(change.document):
        SubElement(entry, "category", term=tag)
    content = fragment(request, "summary.html", change=change, summary=summary)
    _add(entry, "content", content).set("type", "html")
    return entry


def _add(parent: Element, name: str, text: str) -> Element:
    element = SubElement(parent, name)
    element.text = text
    return element

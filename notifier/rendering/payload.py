"""Build the webhook body."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from pagebell_content.diff.compare import Diff
from pagebell_content.summary.model import ChangeSummary
from pagebell_core.clock import to_iso
from pagebell_core.ids import id_text
from pagebell_core.records.alert import Alert, TextVersion
from pagebell_core.records.check import Failure
from pagebell_core.records.history import clip

MAX_BODY_BYTES = 256 * 1024


class ChangeTexts(Struct, frozen=True):
    previous: str
    current: str
    diff: Diff
    summary: ChangeSummary | None = None
    brief: dict[str, Any] | None = None


class MinorCount(Struct, frozen=True):
    """How many minor changes a digest's tasks have had since a time."""

    count: int
    more: bool
    """Counting stopped at its limit."""
    since: int


def encode(payload: dict[str, Any]) -> bytes:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode()


def build_payload(alert: Alert, texts: ChangeTexts, limit: int = MAX_BODY_BYTES) -> dict[str, Any]:
    """Build an alert's body. Past the limit, both texts and both sides of the diff are cut to one length."""
    room = limit
    while len(encode(payload := _payload(alert, texts, room))) > limit and room:
        room = room * 3 // 4
    return payload


def build_digest_payload(
    alert: Alert, events: Sequence[dict[str, Any]], total: int, minor: MinorCount | None
) -> dict[str, Any]:
    payload = {**_payload(alert, ChangeTexts("", "", Diff([])), 0), "task": None, "total": total}
    if minor:
        payload["minor"] = {"count": minor.count, "more": minor.more, "since": to_iso(minor.since)}
    room, kept = MAX_BODY_BYTES - len(encode({**payload, "events": []})), []
    for event in events:
        if (room := room - len(encode(event)) - 1) >= 0:
            kept.append(event)
    return {**payload, "events": kept, "truncated": len(kept) < total or any(e["truncated"] for e in kept)}


def _payload(alert: Alert, texts: ChangeTexts, room: int) -> dict[str, Any]:
    event = alert.event
    full_texts = [texts.previous, texts.current, "\n".join(texts.diff.added), "\n".join(texts.diff.removed)]
    previous, current, added, removed = kept = [clip(text, room) for text in full_texts]
    task = {"id": clip(id_text(alert.task.key), 8192), "alias": alert.task.alias, "pageURL": alert.task.url}
    payload: dict[str, Any] = {
        "id": alert.id,
        "type": event.type,
        "timestamp": to_iso(event.at),
        "checkId": alert.check_id,
        "sequence": alert.sequence,
        "reason": clip(event.reason, 8192),
        "replay": event.replay,
        "task": task,
        "previous": _version(event.previous, previous),
        "current": _version(event.current, current),
        "diff": {"added": _lines(added), "removed": _lines(removed)},
        "truncated": kept != full_texts,
    }
    if texts.summary and len(encode(texts.summary.details)) <= room:
        payload["details"] = texts.summary.details
    elif texts.summary:
        payload["truncated"] = True
    if texts.brief and len(encode(texts.brief)) <= room:
        payload["summary"] = texts.brief
    if alert.task.title:
        payload["title"] = alert.task.title
    if alert.task.site:
        payload["task"] = {**task, "id": clip(id_text(alert.task.site), 8192), "pageId": task["id"]}
    if event.model:
        payload["model"] = event.model.public()
    if event.changes > 1:
        payload["changes"] = event.changes
    if event.words:
        payload["words"] = _lines(clip("\n".join(event.words), room))
    return payload | (_failure(event.error) if event.error else {})


def _failure(error: Failure) -> dict[str, Any]:
    fields: dict[str, Any] = {"error": {"kind": error.kind, "message": error.message}}
    if repair := error.repair:
        fields["repair"] = {"selectors": list(repair.selectors), "text": repair.text}
        fields["repair"] |= {"listSelectors": repair.list_selectors} if repair.list_selectors else {}
    return fields


def _lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line]


def _version(version: TextVersion | None, text: str) -> dict[str, str] | None:
    if version is None:
        return None
    return {"textHash": version.text_hash, "textContent": text, "finishTime": to_iso(version.finish_time)}

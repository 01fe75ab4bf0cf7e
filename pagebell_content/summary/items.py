"""Summarise the change of a list as the items that were added, removed and changed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import Any, Literal

from msgspec import Struct

from pagebell_content.hashing import line_hash
from pagebell_content.items.line import PART_SEPARATOR, TITLE_NAMES, ListItem, parse_item
from pagebell_content.page import MISSING
from pagebell_content.summary.json import changes_between, container_in
from pagebell_content.summary.model import (
    MAX_HEADLINE_LENGTH,
    MAX_POINTS,
    ChangeSummary,
    SummaryPoint,
    before_and_after,
    short,
)

MAX_HASHED_ITEMS = 500

_Kind = Literal["added", "changed", "removed"]
_KINDS: tuple[_Kind, ...] = ("added", "changed", "removed")


class _Event(Struct, frozen=True):
    item: ListItem
    before: ListItem | None = None


def item_keys(text: str) -> list[str]:
    """Return each item's key. A shared key is numbered, so that one more such item is still new."""
    seen: Counter[str] = Counter()
    keys = []
    for line in _lines(text):
        key = parse_item(line).identity
        keys.append(f"{key} ⟦{seen[key]}⟧" if key in seen else key)
        seen[key] += 1
    return keys


def item_hashes(lines: Sequence[str]) -> tuple[str, ...]:
    """Name the items for `only_items`. None are named where they are too many for a task's state."""
    return tuple(map(_hash_of, lines)) if len(lines) <= MAX_HASHED_ITEMS else ()


def only_items(text: str, hashes: Sequence[str]) -> str:
    """Return the lines of the items with these hashes, or the whole text if there are no hashes."""
    wanted = set(hashes)
    return "\n".join(line for line in _lines(text) if _hash_of(line) in wanted) if wanted else text


def _hash_of(line: str) -> str:
    return line_hash(parse_item(line).identity)


def summarise_items(previous: str, current: str) -> ChangeSummary | None:
    if _is_notice(previous) or _is_notice(current):
        return None
    events = _events(Counter(_lines(previous)), Counter(_lines(current)))
    if not events:
        return None
    share = MAX_POINTS // len(events)
    shown = {kind: found[:share] for kind, found in events.items()}
    omitted = sum(map(len, events.values())) - sum(map(len, shown.values()))
    return ChangeSummary(
        headline=_headline(events),
        points=tuple(_point(kind, event) for kind, found in shown.items() for event in found),
        omitted=omitted,
        details={
            "kind": "items",
            **{kind: [_details(event) for event in shown.get(kind, ())] for kind in _KINDS},
            "counts": {kind: len(events.get(kind, ())) for kind in _KINDS},
            "omitted": omitted,
        },
    )


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []


def _is_notice(text: str) -> bool:
    """Return whether the text is a notice that `extract` wrote in place of a list."""
    return text == MISSING or (len(text) == 15 and text.startswith("HTTP status "))


def _events(old: Counter[str], new: Counter[str]) -> dict[_Kind, list[_Event]]:
    """Pair items by key. Equal lines cancel out first, so items that share a key pair up rightly."""
    gone, come = _by_identity(old - new), _by_identity(new - old)
    events: dict[_Kind, list[_Event]] = {kind: [] for kind in _KINDS}
    for key in come | gone:
        for before, after in zip_longest(gone.get(key, ()), come.get(key, ())):
            if after is not None:
                events["added" if before is None else "changed"].append(_Event(after, before))
            elif before is not None:
                events["removed"].append(_Event(before))
    return {kind: found for kind, found in events.items() if found}


def _by_identity(lines: Counter[str]) -> dict[str, list[ListItem]]:
    groups = defaultdict(list)
    for item in map(parse_item, lines.elements()):
        groups[item.identity].append(item)
    return groups


def _headline(events: dict[_Kind, list[_Event]]) -> str:
    (kind, found), *others = events.items()
    if not others and len(found) == 1:
        event = found[0]
        news = _change(event.before, event.item) if event.before else f"{kind}: {item_title(event.item)}"
        return short(news, MAX_HEADLINE_LENGTH)
    rest = "".join(f"; {len(more):,} {verb}" for verb, more in others)
    titles = ", ".join(short(item_title(event.item), 40) for event in found[:3]) + ", …" * (len(found) > 3)
    return short(f"{len(found):,} {kind}: {titles}", MAX_HEADLINE_LENGTH - len(rest)) + rest


def _point(kind: _Kind, event: _Event) -> SummaryPoint:
    text = _change(event.before, event.item) if event.before else _described(event.item)
    return SummaryPoint(kind=kind, text=short(text), link=event.item.link or None)


def _described(item: ListItem) -> str:
    """Describe an item by its title and its fields, or by its whole text if it has none."""
    fields = (f"{name}: {short(value, 80)}" for name, value in item.fields)
    return PART_SEPARATOR.join([item_title(item), *fields]) if item.fields else item.text or item.identity


def item_title(item: ListItem) -> str:
    if isinstance(members := container_in(item.text), dict):
        titles = (members[name] for name in TITLE_NAMES if isinstance(members.get(name), str))
        return short(next(titles, item.identity).encode(errors="replace").decode(), 80)
    return short(item.text.partition(PART_SEPARATOR)[0] or item.identity, 80)


def _change(old: ListItem, new: ListItem) -> str:
    was, now = dict(old.fields), dict(new.fields)
    if names := [name for name in now | was if was.get(name) != now.get(name)]:
        changes = (
            f"{name} {before_and_after(was.get(name, 'none'), now.get(name, 'none'))}" for name in names
        )
        return f"{item_title(new)}: {', '.join(changes)}"
    if old.text == new.text:
        return f"{item_title(new)}: link {before_and_after(old.link or 'none', new.link or 'none')}"
    if paths := [change.text for change in islice(changes_between(old.text, new.text), 5)]:
        return f"{item_title(new)}: {', '.join(paths)}"
    before, after = old.text.split(PART_SEPARATOR), new.text.split(PART_SEPARATOR)
    kept = set(before) & set(after)
    gone, come = (PART_SEPARATOR.join(p for p in parts if p not in kept) for parts in (before, after))
    if before[0] != after[0] or not (gone or come):
        return before_and_after(old.text, new.text)
    if gone and come:
        return f"{item_title(new)}: {before_and_after(gone, come)}"
    return f"{item_title(new)}: {'now' if come else 'no longer'} {short(come or gone)}"


def _details(event: _Event) -> dict[str, Any]:
    item = event.item
    details = {"key": short(item.identity), "title": item_title(item), "text": short(item.text)}
    previous = {"previousText": short(event.before.text)} if event.before else {}
    sides = {"fields": item, "previousFields": event.before}
    has_fields = any(each and each.fields for each in sides.values())
    fields = {
        side: {name: short(value) for name, value in each.fields}
        for side, each in sides.items()
        if each and has_fields
    }
    return {**details, "link": item.link or None, **previous, **fields}

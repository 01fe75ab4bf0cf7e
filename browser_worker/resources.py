"""Judge whether a rendered text differs because something that the page loads has failed.

Each rendering notes the page's inputs: its own text, the data in its scripts, and the data, frames and
scripts that it loads. An input supplies the words of the text that are found in it. A new text beside a new
failure is a change only if no supplier is missing, and another input has changed and so explains it.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.formats.page_scripts import scripts_of
from pagebell_core.clock import DAY
from pagebell_core.errors import CheckError, Retry
from pagebell_core.records.check import KnownText, TextInput
from pagebell_core.records.site import site_of

MAX_INPUTS = 80
FAILURES_BEFORE_ACCEPTING = 3
STILL_LOADING = "was still loading"

ResourceKind = Literal["data", "frame", "script"]

_PAGE_TEXT, _PAGE_DATA = 1, 2
_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_NUMBERED = re.compile(r"\b[^\W\d]*+\d\w*+|\b\w{20,}")
_TOKEN = re.compile(rb"(?<![\w+/.-])(?=[a-zA-Z_+/.-]*+\d)[\w+/.-]{10,}+(?::[\d.]++|(?!))*+")


class Resource(Struct):
    """One request that a page made."""

    kind: ResourceKind
    url: str
    problem: str | None = None
    is_html: bool = False
    body: bytes | None = None

    __repr__ = object.__repr__  # The fields may hold secrets.

    @property
    def key(self) -> int:
        """Identify the request across checks, whatever the versions, times and tokens in its address."""
        _, _, path = self.url.partition("://")[2].partition("/")
        return crc32(f"{self.kind} {site_of(self.url)} {_NUMBERED.sub('0', path)}".encode(errors="replace"))

    def is_from_site_of(self, url: str) -> bool:
        """Compare the hosts' last two labels. This only breaks ties, so a rough answer will do."""
        return site_of(self.url).split(".")[-2:] == site_of(url).split(".")[-2:]


class Rendering(Struct, frozen=True):
    """A rendered text, with all that it may have come from."""

    url: str
    text: str
    served_text: str
    """The watched text of the document before any script ran."""
    document: bytes
    resources: Sequence[Resource]


def is_expected(resource: Resource, known: Iterable[TextInput], page_url: str) -> bool:
    """Tell whether the baseline's rendering loaded the resource, or it is new and the site's own."""
    key = resource.key
    before = next((each for each in known if each.key == key), None)
    return resource.is_from_site_of(page_url) if before is None else not before.failures


def inputs_of(rendering: Rendering, known: Sequence[TextInput], same_text: bool) -> tuple[TextInput, ...]:
    """Describe the text's inputs, those that supply words first."""
    before = {each.key: each for each in known}
    grouped: dict[int, list[Resource]] = defaultdict(list)
    for resource in rendering.resources:
        grouped[resource.key].append(resource)
    embedded = scripts_of(rendering.document)
    supplied = _supplied_words(rendering, embedded, grouped)
    inputs = [
        TextInput(key=_PAGE_TEXT, digest=_hash([rendering.served_text.encode(errors="replace")])),
        TextInput(key=_PAGE_DATA, digest=_hash([_TOKEN.sub(b"", embedded)]), words=supplied[_PAGE_DATA]),
    ]
    for key, group in sorted(grouped.items(), key=lambda each: not each[1][0].is_from_site_of(rendering.url)):
        loaded, old = [each for each in group if not each.problem], before.get(key)
        is_script = group[0].kind == "script"
        bodies = [each.body if is_script else _TOKEN.sub(b"", each.body) for each in loaded if each.body]
        found = TextInput(
            key=key,
            digest=_hash(bodies) if loaded else 0,
            words=supplied[key],
            failures=len(group) - len(loaded),
            is_html=any(each.is_html for each in loaded),
        )
        if old and old.digest and loaded:
            if same_text and is_script:  # Scripts are large, so they are read only for a new text.
                found = replace(found, digest=old.digest, words=old.words)
            found = replace(found, noisy=old.noisy or (same_text and found.digest != old.digest))
        inputs.append(found)
    return tuple(sorted(inputs, key=lambda each: each.key > _PAGE_DATA and not each.words)[:MAX_INPUTS])


def require_resources(rendering: Rendering, inputs: Sequence[TextInput], known: KnownText, now: int) -> None:
    """Raise CheckError if the text differs from the baseline's because a resource has failed.

    So that no task stays blind, a failure that lasts is accepted with the page's next change, or after a day.
    """
    before, after = {each.key: each for each in known.inputs}, {each.key: each for each in inputs}
    if not before or not (failed := _newly_failed(rendering, before)):
        return
    keys = {each.key for each in failed}
    own = {
        each.key
        for each in rendering.resources
        if each.kind != "script" and each.is_from_site_of(rendering.url)
    }
    explained = any(
        _explains(before.get(new.key), new, new.key in own) for new in inputs if new.key not in keys
    )
    if known.failures >= FAILURES_BEFORE_ACCEPTING and (explained or now >= known.seen_at + DAY):
        return
    lost_script = any(each.kind == "script" for each in failed)
    scripts = {each.key for each in rendering.resources if each.kind == "script"}

    def is_missing(old: TextInput) -> bool:
        if old.key in keys or (new := after.get(old.key)) is None:
            return True
        if new.words or old.key in scripts:
            return False
        return lost_script if old.key == _PAGE_DATA else new.digest == old.digest

    suspected = any(
        before[each.key].digest if each.key in before else each.is_from_site_of(rendering.url)
        for each in failed
    )
    missing = any(is_missing(old) for old in known.inputs if old.words)
    # Adverts come and go, and fail under new addresses, so those alone do not outweigh an explanation.
    if (suspected and missing) or (not explained and (suspected or missing)):
        first, more = failed[0], f" (and {len(failed) - 1} more)" if failed[1:] else ""
        what = "data request" if first.kind == "data" else first.kind
        message = f"the page is incomplete: its {what} {first.url.partition('?')[0]} {first.problem}{more}"
        raise CheckError("incomplete", message, Retry.TRANSIENT)


def _newly_failed(rendering: Rendering, before: dict[int, TextInput]) -> list[Resource]:
    """List what failed in this rendering and not in the baseline's, the likeliest cause first."""
    failed = []
    for each in rendering.resources:
        old = before.get(each.key)
        if each.problem:
            failed.append(each)
        elif each.is_html and old and old.digest and not old.is_html:
            failed.append(replace(each, problem="answered with a web page"))
    counts = Counter(each.key for each in failed)

    def rank(each: Resource) -> tuple[bool, bool]:
        return not (each.key in before and before[each.key].words), not each.is_from_site_of(rendering.url)

    return sorted(
        (each for each in failed if each.key not in before or counts[each.key] > before[each.key].failures),
        key=rank,
    )


def _explains(old: TextInput | None, new: TextInput, is_own_data: bool) -> bool:
    """Tell whether an input has changed in a way that may have changed the text."""
    if old is None or not old.digest:
        return bool(new.words)
    if new.digest in (0, old.digest) or (new.key == _PAGE_DATA and not new.words):
        return False
    # A flag such as `"available": true` decides the text without supplying a word of it.
    return new.key == _PAGE_TEXT or new.words != old.words or (is_own_data and not old.noisy)


def _supplied_words(
    rendering: Rendering, embedded: bytes, grouped: dict[int, list[Resource]]
) -> Counter[int]:
    """Hash the words that each input supplies. A word that several hold goes to the likeliest of them."""
    supplied: Counter[int] = Counter()
    written = _words(rendering.text) - _words(rendering.served_text)
    tiers: list[dict[int, bytes]] = [{}, {_PAGE_DATA: embedded}, {}, {}]
    for key, group in grouped.items():
        tier = 0 if group[0].kind != "script" else 2 if group[0].is_from_site_of(rendering.url) else 3
        tiers[tier][key] = b" ".join(each.body or b"" for each in group)
    for bodies in tiers:
        if bodies is tiers[-1]:  # Any large script holds every number and short word.
            written = {word for word in written if len(word) > 3 and not word.isdecimal()}
        held = {key: written & _words(_unescaped(body)) for key, body in bodies.items() if written}
        for key in sorted(held, key=lambda key: (-len(held[key]), key)):
            if words := held[key] & written:
                supplied[key] = _hash(word.encode() for word in words)
                written -= words
    return supplied


def _unescaped(body: bytes) -> str:
    text = _ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), body.decode(errors="replace"))
    return html.unescape(text)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _hash(parts: Iterable[bytes]) -> int:
    """Hash the parts in any order. The result is never 0, which stands for nothing."""
    return crc32(b"\0".join(sorted(parts))) or 1

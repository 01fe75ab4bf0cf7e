"""Judge whether a rendered text differs because something that the page loads has failed.

Each rendering notes the page's inputs: its own text, the data in its scripts, and the data, frames and
scripts that it loads. An input supplies the words of the text that are found in it. A new text beside a new
failure is a change only if no supplier is missing, and another input has changed and so explains it.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from browser_worker.resources import DATA, STILL_LOADING, WEB_PAGE, Rendering, Resource, is_inert
from pagebell_content.formats.page_scripts import scripts_of
from pagebell_content.substitutes.vocabulary import speaks_of_failure
from pagebell_core.clock import DAY
from pagebell_core.errors import CheckError, Retry
from pagebell_core.masking import mask_address
from pagebell_core.records.check import KnownText, TextInput

MAX_INPUTS = 80
FAILURES_BEFORE_ACCEPTING = 3
FILTER_BITS = 2048

_PAGE_TEXT, _PAGE_DATA = 1, 2
_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_TOKEN = re.compile(rb"(?<![\w+/.-])(?=[a-zA-Z_+/.-]*+\d)[\w+/.-]{10,}+(?::[\d.]++|(?!))*+")


class _NewWords(Struct, frozen=True):
    """What scripts have written in this rendering, and did not in the baseline's."""

    apology: bool
    """A short line speaks of a failure, in words that no data holds."""
    news: bool
    """Another line has new words."""
    computed: bool
    """Some of those are figures, or stand in no script, so they are not a fixed text for a failure."""

    @classmethod
    def of(cls, rendering: Rendering, written: bytes) -> "_NewWords":
        bits, lines = int.from_bytes(written), rendering.text.split("\n")
        new = {
            word
            for word in words_of(rendering.text) - words_of(rendering.served_text)
            if not bits & _bit(word)
        }

        def held_by(*kinds: str) -> set[str]:
            loaded = (each for each in rendering.resources if each.kind in kinds and not each.problem)
            return words_of(
                unescaped(b" ".join(each.body or b"" for each in loaded if each.form != "an error"))
            )

        unsupplied = new - held_by("data", "frame")
        said = [line for line in lines if unsupplied & words_of(line) and speaks_of_failure(line)]
        news = new - words_of(" ".join(said)) - {"0"}
        fixed = held_by("script") | words_of(unescaped(rendering.document)) if news else set()
        return cls(bool(said), bool(news), any(word.isdecimal() or word not in fixed for word in news))


def depth_of(inputs: Iterable[TextInput]) -> int:
    """Return after how many moves the scrolling for this text was cut short, or 0."""
    return max((each.depth for each in inputs), default=0)


def is_expected(resource: Resource, known: Iterable[TextInput], page_url: str) -> bool:
    """Tell whether the baseline's rendering loaded the resource, or it is new and the site's own."""
    key = resource.key
    before = next((each for each in known if each.key == key), None)
    return resource.is_from_site_of(page_url) if before is None else not before.failures


def inputs_of(rendering: Rendering, known: KnownText | None, same_text: bool) -> tuple[TextInput, ...]:
    """Describe the text's inputs, those that supply words first."""
    before = {each.key: each for each in known.inputs} if known else {}
    grouped: dict[int, list[Resource]] = defaultdict(list)
    for resource in rendering.resources:
        grouped[resource.key].append(resource)
    embedded = scripts_of(rendering.document)
    written = words_of(rendering.text) - words_of(rendering.served_text)
    supplied = _supplied_words(rendering, written, embedded, grouped)
    bits = sum(set(map(_bit, written)))
    inputs = [
        TextInput(
            key=_PAGE_TEXT,
            digest=_hash([rendering.served_text.encode(errors="replace")]),
            written=bits.to_bytes(FILTER_BITS // 8).lstrip(b"\0"),
            depth=rendering.depth,
        ),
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
            forms=tuple(sorted({each.form for each in loaded if each.form})),
            inert=not supplied[key] and all(map(is_inert, group)),
            lacked=known is None and any(_may_pass(each.problem, bool(written)) for each in group),
        )
        if old and old.digest and loaded and same_text and is_script:
            # Scripts are large, so they are read only for a new text.
            found = replace(found, digest=old.digest, words=old.words, inert=old.inert)
        inputs.append(found)
    for index, new in enumerate(inputs):
        if (old := before.get(new.key)) and old.digest and new.digest:
            inputs[index] = replace(new, noisy=old.noisy or (same_text and new.digest != old.digest))
    return tuple(sorted(inputs, key=lambda each: each.key > _PAGE_DATA and not each.words)[:MAX_INPUTS])


def _may_pass(problem: str | None, has_written: bool) -> bool:
    """Tell an outage from what may bring news: a file that is not there yet, or a live page's poll."""
    if problem == STILL_LOADING:
        return not has_written
    return (problem or "").startswith(("did not", "answered with status 5", "answered with status 429"))


def completes_baseline(rendering: Rendering, inputs: Sequence[TextInput], known: KnownText) -> bool:
    """Tell whether a new text is explained only by a request that failed in the task's first check."""
    after, own = {each.key: each for each in inputs}, _own_keys(rendering)
    has_written, recovered = any(each.written for each in known.inputs), False
    for old in known.inputs:
        if (new := after.get(old.key)) is None:
            if old.words:
                return False
        elif old.lacked:
            matters = bool(new.words) or new.key in own or not has_written
            recovered |= matters and not (new.failures or new.inert)
        elif old.digest and _explains(old, new, new.key in own):
            return False
    return recovered


def require_resources(
    rendering: Rendering, inputs: Sequence[TextInput], known: KnownText, now: int, scrub: Callable[[str], str]
) -> None:
    """Raise CheckError if the text or picture differs from the baseline's because a resource has failed.

    So that no task stays blind, a failure that lasts is accepted with the page's next change, or after a day.
    """
    before, after = {each.key: each for each in known.inputs}, {each.key: each for each in inputs}
    if not before:
        return
    lasts = known.failures >= FAILURES_BEFORE_ACCEPTING
    if rendering.depth not in (0, depth_of(known.inputs)) and not lasts:
        raise _incomplete("it loads too slowly to be scrolled as far as before")
    if not (failed := _newly_failed(rendering, before)):
        return
    keys = {each.key for each in failed}
    capable = [each for each in failed if not (each.key in before and before[each.key].inert)]
    only_trackers = not any(each.kind == "file" or each.is_from_site_of(rendering.url) for each in capable)
    own = _own_keys(rendering, with_scripts=only_trackers)
    changed = {new.key for new in inputs if _explains(before.get(new.key), new, new.key in own)} - keys
    scripts = {each.key for each in rendering.resources if each.kind == "script"}
    fresh = _NewWords.of(rendering, before[_PAGE_TEXT].written)
    # A script holds its words for a failure too, so that those explain nothing.
    explained = bool(changed - scripts - {_PAGE_DATA} or (changed and (fresh.news or not fresh.apology)))
    stirred = not fresh.apology and _has_new_data(rendering, before, after, keys)
    relied_on = any(_is_relied_on(each, before.get(each.key), rendering.url) for each in capable)
    if lasts and (explained or now >= known.seen_at + DAY):
        return
    # Without a library or a tracker a page may write less, but it writes nothing new.
    explained |= bool(fresh.news and not fresh.apology and (fresh.computed or stirred or not relied_on))
    lost_script = any(each.kind == "script" for each in capable)

    def is_missing(old: TextInput) -> bool:
        if old.key in keys or (new := after.get(old.key)) is None:
            return True
        if new.words or old.key in scripts:
            return False
        return lost_script if old.key == _PAGE_DATA else new.digest == old.digest

    # A script that cannot write may still set a variable that another one reads.
    suspected = any(
        before[each.key].digest if each.key in before else each.is_from_site_of(rendering.url)
        for each in failed
        if each.kind == "script" or each in capable
    )
    missing = any(is_missing(old) for old in known.inputs if old.words)
    # Adverts come and go, and fail under new addresses, so those alone do not outweigh an explanation.
    if lasts and stirred and not missing:
        return
    if (suspected and missing) or (not explained and (suspected or missing or (fresh.apology and capable))):
        first, more = failed[0], f" (and {len(failed) - 1} more)" if failed[1:] else ""
        what = "data request" if first.kind == "data" else first.kind
        raise _incomplete(f"its {what} {_shown(scrub(first.url))} {first.problem}{more}")


def _has_new_data(
    rendering: Rendering, before: dict[int, TextInput], after: dict[int, TextInput], failed: set[int]
) -> bool:
    """Tell whether any data that the page reads has changed, even data that often does so without effect."""
    keys = {each.key for each in rendering.resources if each.kind == "data" and not each.unread} - failed
    return any(
        before[key].digest not in (0, after[key].digest) for key in keys & before.keys() & after.keys()
    )


def _is_relied_on(failed: Resource, old: TextInput | None, page_url: str) -> bool:
    """Tell whether the baseline's text may have been written with the help of this request."""
    if old is None or not old.digest or failed.kind == "file":
        return False
    return failed.is_from_site_of(page_url) or DATA in old.forms


def _incomplete(why: str) -> CheckError:
    return CheckError("incomplete", f"the page is incomplete: {why}", Retry.TRANSIENT)


def _shown(url: str) -> str:
    """Leave out of an address whatever may be a session or a key."""
    scheme, _, rest = re.split("[?#;]", url)[0].partition("://")
    return scheme + mask_address(f"http://{rest}").removeprefix("http")


def _own_keys(rendering: Rendering, with_scripts: bool = True) -> set[int]:
    """Name the inputs that may decide what is shown without supplying a word, as `"available": true` does."""
    keys = {
        each.key
        for each in rendering.resources
        if (each.kind == "file" or each.is_from_site_of(rendering.url))
        and (with_scripts or each.kind != "script")
        and not each.unread
    }
    return keys | {_PAGE_DATA} if with_scripts else keys


def _newly_failed(rendering: Rendering, before: dict[int, TextInput]) -> list[Resource]:
    """List what failed in this rendering and not in the baseline's, the likeliest cause first."""
    failed = []
    for each in rendering.resources:
        old = before.get(each.key)
        if each.problem:
            failed.append(each)
        elif old and old.digest and _replaces_data(each.form, old):
            failed.append(replace(each, problem=f"answered with {each.form}"))
    counts = Counter(each.key for each in failed)

    def rank(each: Resource) -> tuple[bool, bool, bool]:
        old = before.get(each.key, TextInput(key=0))
        return not old.words, old.inert, not each.is_from_site_of(rendering.url)

    return sorted(
        (each for each in failed if each.key not in before or counts[each.key] > before[each.key].failures),
        key=rank,
    )


def _replaces_data(form: str, old: TextInput) -> bool:
    return form not in ("", DATA, *old.forms) and (form == WEB_PAGE or DATA in old.forms)


def _explains(old: TextInput | None, new: TextInput, is_own: bool) -> bool:
    """Tell whether an input has changed in a way that may have changed the text."""
    if old is None or not old.digest:
        return bool(new.words)
    if new.digest in (0, old.digest):
        return False
    if new.key == _PAGE_TEXT or (is_own and not old.noisy):
        return True
    return new.words != old.words and (new.key != _PAGE_DATA or bool(new.words))


def _supplied_words(
    rendering: Rendering, written: set[str], embedded: bytes, grouped: dict[int, list[Resource]]
) -> Counter[int]:
    """Hash the words that each input supplies. A word that several hold goes to the likeliest of them."""
    supplied: Counter[int] = Counter()
    tiers: list[dict[int, bytes]] = [{}, {_PAGE_DATA: embedded}, {}, {}]
    for key, group in grouped.items():
        tier = 0 if group[0].kind != "script" else 2 if group[0].is_from_site_of(rendering.url) else 3
        tiers[tier][key] = b" ".join(each.body or b"" for each in group if each.kind != "file")
    for bodies in tiers:
        if bodies is tiers[-1]:  # Any large script holds every number and short word.
            written = {word for word in written if len(word) > 3 and not word.isdecimal()}
        held = {key: written & words_of(unescaped(body)) for key, body in bodies.items() if written}
        for key in sorted(held, key=lambda key: (-len(held[key]), key)):
            if words := held[key] & written:
                supplied[key] = _hash(word.encode() for word in words)
                written = written - words
    return supplied


def unescaped(body: bytes) -> str:
    text = _ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), body.decode(errors="replace"))
    return html.unescape(text)


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _bit(word: str) -> int:
    return 1 << crc32(word.encode()) % FILTER_BITS


def _hash(parts: Iterable[bytes]) -> int:
    """Hash the parts in any order. The result is never 0, which stands for nothing."""
    return crc32(b"\0".join(sorted(parts))) or 1

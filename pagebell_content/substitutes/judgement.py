"""Judge whether a site has answered with another page than the watched one.

A wrong guess hides a real change. So two things must both hold: the baseline's content is gone, and the new
page shows what it is instead, by its address, its form or its headline. Whatever is in doubt is a change.
"""

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from pagebell_content.errors import CheckError
from pagebell_content.formats.challenge import CAPTCHA, OWN_CONTENT
from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.page import Page
from pagebell_content.substitutes.edits import MAX_SHARE_KEPT
from pagebell_content.substitutes.json import error_text, is_status_field
from pagebell_content.substitutes.profile import Address, PageProfile, says_nothing_else, share_kept, words_of
from pagebell_content.substitutes.vocabulary import (
    ABOUT_THE_SITE,
    BACK_SOON,
    COMMON_WORDS,
    CONSENT,
    FINDINGS,
    IN_ADDRESS,
    MARKED_FAULTY,
    MARKED_MISSING,
    NEWS,
    PROGRAM_FAULT,
    STATUS_REPORT,
    TRY_AGAIN,
    WORDS,
    Kind,
)
from pagebell_content.word_sets import names

NOTICE_LENGTH = 1500
"""An error or a login form has at most so many characters of content."""
SENTENCE_LENGTH = 300
"""In so short a content, every line counts as a headline."""
LABEL_LENGTH = 60
MAX_QUOTE = 100

_PASSWORD = "input[type=password i]"
_NO_INDEX = 'meta[name=robots i][content*="noindex" i]'
_RELOADS = "meta[http-equiv=refresh i]:not([content*=url i])"
_DIGIT = lazy_regex(r"\d")
_SEPARATOR = lazy_regex(r" [-–—·»/] |[|:!.,()｜：。]")
_STATUS_ADDRESSES = names("status health healthz healthcheck uptime ping heartbeat readyz livez")
_TOP_FIELD = lazy_regex(r"""(?:json:)?\$(?:\.\.?|\[['"])([\w-]+)(?:['"]\])?""")


class Substitute(Struct, frozen=True):
    kind: Kind
    message: str


def find_substitute(
    page: Page, asked_url: str, baseline: Page | None, selectors: Sequence[str] = ()
) -> Substitute | None:
    """Return what the site served in place of the baseline's page, or None if this may be that page.

    Without a baseline the answer is only good for a warning. `selectors` are those that matched in the page.
    Each page of a run of "next" links is judged against the baseline's page in that place, or else its last.
    """
    before = baseline.pages if baseline else []
    for index, each in enumerate(page.pages):
        old = before[min(index, len(before) - 1)] if before else None
        if found := _substitute(each, each.url if index else asked_url, old, selectors):
            return Substitute(found.kind, f"page {index + 1}: {found.message}") if index else found
    return None


def _substitute(
    page: Page, asked_url: str, baseline: Page | None, selectors: Sequence[str]
) -> Substitute | None:
    if not all(200 <= each.status < 300 for each in (page, baseline or page)):
        return None
    try:
        new, old = PageProfile(page), PageProfile(baseline) if baseline else None
        if new.format == "json":
            fields = filter(None, map(_TOP_FIELD.fullmatch, selectors))
            return None if any(is_status_field(each[1]) for each in fields) else _api_error(new, old)
        if new.format not in ("html", "xml", "text"):
            return None
        if old and old.format == new.format == "xml" and old.title == new.title:  # It is still the feed.
            return None
        return _Comparison(new, old, Address(asked_url)).substitute()
    except (CheckError, ValueError):  # A page beyond the limits is no notice, and an odd URL proves nothing.
        return None


def _api_error(new: PageProfile, old: PageProfile | None) -> Substitute | None:
    before = old.sniffed.json_values[0] if old and old.format == "json" else None
    answer, *more = new.sniffed.json_values
    shares_keys = isinstance(answer, dict) and isinstance(before, dict) and answer.keys() & before.keys()
    if more or (shares_keys and not _STATUS_ADDRESSES.isdisjoint(new.address.names)):
        return None
    text = error_text(answer, before)
    return None if text is None else _described("error_page", text)


def _described(kind: Kind, quote: str, redirect: str = "") -> Substitute:
    quote = " ".join(quote.split()).encode(errors="replace").decode()
    quote = quote if len(quote) <= MAX_QUOTE else quote[: MAX_QUOTE - 1] + "…"
    facts = [f"redirects to {redirect[:MAX_QUOTE]}"] * bool(redirect) + [f'says "{quote}"'] * bool(quote)
    return Substitute(kind, FINDINGS[kind] + (f": it {' and '.join(facts)}" if facts else ""))


class _Comparison:
    """The evidence about one page, against the baseline's page if there is one."""

    def __init__(self, new: PageProfile, old: PageProfile | None, asked: Address) -> None:
        self._new, self._old, self._asked = new, old, asked
        self._before = old.address if old else asked
        self._is_redirected = bool(new.address.host) and not any(
            map(new.address.is_same_page, (asked, self._before))
        )

    @cached_property
    def _gained(self) -> list[str]:
        """The content that the baseline lacks. That leaves out furniture which was not recognised."""
        return self._new.content_beyond(self._old)

    @cached_property
    def _length(self) -> int:
        return sum(map(len, self._gained))

    @cached_property
    def _lost(self) -> int:
        return sum(map(len, self._old.content_beyond(self._new))) if self._old else 0

    @cached_property
    def _is_framed(self) -> bool:
        """Whether the new page has some line of the baseline, such as the site's menu."""
        return self._old is not None and not set(self._new.lines).isdisjoint(self._old.lines)

    def _says(self, words: re.Pattern[str]) -> bool:
        return any(words.search(each.lower()) for each in (self._new.title, *self._gained))

    def substitute(self) -> Substitute | None:
        new, old = self._new, self._old
        if old and (self._has_same_outline(old) or self._keeps_content(old)):
            return None
        if old is None and self._is_ordinary_first_page():
            return None
        kind = self._by_form() or self._by_address() or self._by_headline() or self._by_markup()
        kind = kind or self._by_lost_site()
        if kind is None or (kind in ("maintenance", "error_page") and self._is_status_report()):
            return None
        host = new.address.host * (new.address.host != self._before.host)
        said = (each for each in self._headlines() if kind in WORDS and WORDS[kind].search(each.lower()))
        quote = next(said, "") or new.title or "".join(new.headings[:1])
        return _described(kind, quote, (host + (new.address.path or "/")) * self._is_redirected)

    def _has_same_outline(self, old: PageProfile) -> bool:
        """Settle an ordinary edit at little cost, before the furniture of either page is looked for."""
        new, outline = self._new, old.texts_of("h1, h2")
        is_same = (new.title, new.texts_of("h1, h2"), new.has(_PASSWORD)) == (
            old.title,
            outline,
            old.has(_PASSWORD),
        )
        return is_same and len(outline) > 1 and not self._is_redirected and not self._is_much_smaller(old)

    def _is_ordinary_first_page(self) -> bool:
        """Settle a long page without any sign at little cost, since an import brings thousands at once."""
        new = self._new
        if self._is_redirected or new.has(f"{_PASSWORD}, {MARKED_MISSING}"):
            return False
        headlines = [each.lower() for each in (new.title, *new.texts_of("h1, h2")[:5])]
        is_long = not new.is_a_server_page and sum(map(len, new.texts_of("p, li, td"))) > NOTICE_LENGTH
        return is_long and not any(words.search(each) for words in WORDS.values() for each in headlines)

    def _keeps_content(self, old: PageProfile) -> bool:
        is_renamed = self._has_new_title() and not self._keeps_heading() and self._has_shrunk()
        return share_kept(old.content, self._new.lines) > MAX_SHARE_KEPT * (2 if is_renamed else 1)

    def _is_much_smaller(self, old: PageProfile) -> bool:
        return 10 * len(self._new.sniffed.page.body) < 9 * len(old.sniffed.page.body)

    def _by_form(self) -> Kind | None:
        """Recognise a login, a test for bots or a question about cookies, whatever its language."""
        new, old = self._new, self._old
        if self._length > NOTICE_LENGTH * (3 if self._is_redirected else 1):
            return None
        is_other = self._is_redirected or not self._keeps_heading()
        if new.has_in_content(_PASSWORD) and self._length <= NOTICE_LENGTH and not self._is_registration():
            if old is None:
                return "login_page" if is_other and self._is_mostly_a_login() else None
            is_new = not (old.has_in_content if is_other else old.has)(_PASSWORD)
            if is_new and (is_other or self._has_shrunk()):
                return "login_page"
        if not is_other:
            return None
        if self._has_gained(CAPTCHA) and not new.has(OWN_CONTENT) and self._length <= NOTICE_LENGTH:
            return "block_page"
        about_cookies = sum(len(line) for line in self._gained if CONSENT.search(line.lower()))
        is_wall = 5 * about_cookies > 2 * self._length or (about_cookies and self._leads_back())
        is_wall = is_wall and (self._is_redirected or self._is_a_stub() or not self._is_framed)
        was_one = old and not self._is_redirected and old.has_consent_button and not self._has_new_title()
        return "consent_page" if is_wall and new.has_consent_button and not was_one else None

    def _is_registration(self) -> bool:
        """A form that asks for a new password, or for one twice, may be what the user waits for."""
        new = self._new
        is_new = new.has_in_content("[autocomplete=new-password]") or new.count_in_content(_PASSWORD) == 2
        return is_new and not self._is_redirected and not self._says(WORDS["login_page"])

    def _is_mostly_a_login(self) -> bool:
        says_so = any(WORDS["login_page"].search(each.lower()) for each in self._headlines())
        return says_so or self._is_redirected or self._length <= SENTENCE_LENGTH

    def _by_address(self) -> Kind | None:
        new, before = self._new.address, self._before
        if not self._is_redirected:
            return None
        named = self._named_by_address()
        if self._leads_to_a_search():
            return "gone"
        is_short = self._length <= NOTICE_LENGTH
        if not self._keeps_heading():
            if named and (is_short or self._leads_back() or self._has_gained(_PASSWORD)):
                return named
            if is_short and self._leads_back() and not new.is_home:
                has_field = self._new.has_in_content("input:not([type=hidden])")
                return self._by_headline() or ("login_page" if has_field else "error_page")
        if self._old is None:
            return "gone" if new.is_home and not before.is_home and new.host == before.host else None
        is_above = new.host == before.host and new.steps == before.steps[: len(new.steps)]
        is_home = new.is_home and not (before.is_home and not (is_above and before.query))
        is_gone = (is_home or (is_above and bool(new.steps))) and not self._keeps_heading(among=1)
        is_gone |= is_home and new.host == before.host  # The heading that both have is the site's name.
        if not is_gone or (new.host != before.host and not self._has_new_title()):
            return None
        return self._by_headline() or "gone"

    def _leads_to_a_search(self) -> bool:
        """A list that has moved to a search keeps its heading, or its place in the site."""
        new, before, old = self._new.address, self._before, self._old
        if not new.is_search or before.is_search or self._asked.is_search:
            return False
        is_below = new.host == before.host and new.steps[: len(before.steps)] == before.steps
        has_heading = old is not None and old.headings[:1] == self._new.headings[:1]
        return not is_below and (not has_heading or self._has_new_title())

    def _named_by_address(self) -> Kind | None:
        new, before = self._new.address, self._before
        is_beside = (new.host, new.steps[:-1]) == (before.host, before.steps[:-1]) and len(new.steps) > 1
        if is_beside and not new.query and not self._has_shrunk():  # It is the next page of a series.
            return None
        gained = new.names - before.names - self._asked.names
        phrases = [re.sub("[-_]", " ", s.partition(".")[0]) for s in new.steps if s not in before.steps]
        named = (kind for kind, names in IN_ADDRESS.items() if gained & names)
        spelled = (k for k in WORDS for p in phrases if WORDS[k].search(p) and says_nothing_else(p, k, 0))
        return next(named, None) or next(spelled, None)

    def _by_headline(self) -> Kind | None:
        """Recognise a notice by words that the baseline's title and heading do not have."""
        old = self._old
        is_other = self._has_shrunk() or self._has_new_title()
        if self._length > NOTICE_LENGTH or not (is_other or self._new.format == "html"):
            return None
        known = {each.lower() for each in (old.title, *old.lines)} if old else set()
        lines = [line for line in map(str.lower, self._headlines()) if line not in known]
        before = [old.title, *(old.lines if old.format == "text" else old.headings[:1])] if old else []
        for kind, words in WORDS.items():
            said = list(filter(words.search, lines if is_other or kind == "gone" else ()))
            if said and self._is_convincing(kind, said) and not any(words.search(e.lower()) for e in before):
                return kind
        return None

    def _is_convincing(self, kind: Kind, said: list[str]) -> bool:
        """Return whether headlines with the words of this kind are about the page itself, not its subject."""
        parts = [part for line in said for part in _SEPARATOR.split(line) if WORDS[kind].search(part)]
        # In a language of which only the word for an error is known, a verb may stand beside it.
        rest = 12 if kind == "error_page" and self._is_in_unknown_words() and self._is_a_stub() else 3
        rest = 3 if any("error" in part for part in parts) else rest
        bare = [part for part in parts if says_nothing_else(part, kind, rest)]
        if self._keeps_heading():
            return any(map(ABOUT_THE_SITE.search, bare)) and self._has_shrunk() and kind != "login_page"
        if kind == "login_page":
            return bool(bare) and (self._new.has_in_content("input") or self._is_a_stub())
        is_brief = kind == "gone" or self._length <= SENTENCE_LENGTH
        names_site = any(map(ABOUT_THE_SITE.search, parts))
        if not names_site and (self._says(NEWS) and not (bare and self._says(ABOUT_THE_SITE))):
            return False
        if not self._has_shrunk():  # The baseline is a notice too, and may only have given way to the next.
            return is_brief and bool(bare or (names_site and not self._is_framed))
        is_technical = any(map(self._says, (ABOUT_THE_SITE, TRY_AGAIN, BACK_SOON)))
        if not self._is_framed:
            return bool(bare) or is_technical
        if not bare:
            return is_brief and (names_site or (kind == "gone" and self._says(ABOUT_THE_SITE)))
        # Within the site's frame, maintenance with a date or a time is that of a ferry or a pool.
        is_dated = kind == "maintenance" and self._says(_DIGIT)
        return is_technical or (is_brief and not is_dated)

    def _is_in_unknown_words(self) -> bool:
        return not (self._says(COMMON_WORDS) or self._says(NEWS))

    def _is_a_stub(self) -> bool:
        return self._old is not None and self._length <= SENTENCE_LENGTH and 4 * self._length < self._lost

    def _by_markup(self) -> Kind | None:
        """Recognise an error in any language, by what the page tells programs."""
        new, old = self._new, self._old
        if self._has_gained(MARKED_MISSING):
            return "gone"
        if old is None or self._keeps_heading() or self._says(NEWS):
            return None
        if (own := new.canonical) and (was := old.canonical) and not self._is_redirected:
            is_home = own.is_home and not (was.is_home or own.query) and self._length > SENTENCE_LENGTH
            if (is_home and own.host == was.host) or (self._is_a_stub() and IN_ADDRESS["gone"] & own.names):
                return "gone"
        marked = next((kind for kind, selector in MARKED_FAULTY.items() if self._has_gained(selector)), None)
        if marked and self._length <= NOTICE_LENGTH and self._has_shrunk():
            return marked
        return self._by_shape(old) if self._length <= SENTENCE_LENGTH else None

    def _by_shape(self, old: PageProfile) -> Kind | None:
        """Recognise an error by how little is left."""
        new = self._new
        was_a_file = old.format not in ("html", "text") and new.format != "xml"
        if was_a_file or (old.is_document and not new.is_document and self._has_shrunk()):
            return "error_page"
        if not (self._is_a_stub() and self._has_new_title()):
            return None
        if self._has_gained(_RELOADS):
            return "maintenance"
        is_passing = not self._is_framed and self._says(TRY_AGAIN)
        return "error_page" if is_passing or self._has_gained(_NO_INDEX) else None

    def _by_lost_site(self) -> Kind | None:
        """Recognise a page that the server or a failing program has written in place of the site's own."""
        new, old = self._new, self._old
        if new.is_a_server_page and not (old and (self._is_framed or old.is_a_server_page)):
            return "error_page" if old or not new.title.lower().startswith("index of") else None
        if old is None or not old.is_document or old.format != "html" or self._keeps_heading():
            return None
        was_a_site = len(old.content) < len(old.lines) or self._lost > NOTICE_LENGTH
        if not (was_a_site and self._has_new_title()):
            return None
        is_fault = any(map(PROGRAM_FAULT.search, self._gained[:20])) and (
            self._is_a_stub() or not self._is_framed
        )
        if is_fault and not any(map(PROGRAM_FAULT.search, old.lines)):
            return "error_page"
        # A site that says farewell names itself, gives a date or links somewhere, in whatever language.
        own_words = {word for word in words_of(old.title) if len(word) > 3 or not word.isascii()}
        is_anonymous = own_words.isdisjoint(words_of(" ".join([new.title, *new.lines]))) and not (
            self._is_framed or new.has("a[href], img") or self._says(_DIGIT)
        )
        is_unknown = self._is_a_stub() and self._is_in_unknown_words() and not old.is_in_a_known_language
        return "error_page" if is_anonymous and is_unknown else None

    def _headlines(self) -> list[str]:
        new = self._new
        is_read_whole = self._old and (self._has_shrunk() or not self._is_framed)
        lines = self._gained if is_read_whole and self._length <= SENTENCE_LENGTH else []
        return [each for each in (*new.headings, new.title, *lines) if each]

    def _is_status_report(self) -> bool:
        if (old := self._old) is None:
            return not _STATUS_ADDRESSES.isdisjoint(self._asked.names)
        labels = (line for line in old.content if len(line) <= LABEL_LENGTH)
        is_same_site = self._is_framed or not self._has_new_title()
        lines = (old.title, *old.headings, *(labels if is_same_site else ()))
        says_so = old.format != "json" and any(STATUS_REPORT.search(each.lower()) for each in lines)
        return says_so or not _STATUS_ADDRESSES.isdisjoint(old.address.names)

    def _has_gained(self, selector: str) -> bool:
        return self._new.has(selector) and not (self._old and self._old.has(selector))

    def _has_shrunk(self) -> bool:
        """A page in another format, such as HTML in place of a PDF, counts as having shrunk."""
        old = self._old
        return old is None or old.format != self._new.format or 2 * self._length < self._lost

    def _has_new_title(self) -> bool:
        return self._old is None or self._old.title != self._new.title

    def _keeps_heading(self, among: int = 2) -> bool:
        """Return whether a heading of the new page has most of the words of the baseline's main heading."""
        if self._old is None or not (words := set(words_of("".join(self._old.headings[:1])))):
            return False
        return any(
            2 * len(words.intersection(words_of(each))) > len(words) for each in self._new.headings[:among]
        )

    def _leads_back(self) -> bool:
        """Return whether the new address names the watched one, as a gate does to send its visitor back."""
        path = self._asked.path
        is_named = path in self._new.address.query and path not in self._before.query
        return is_named and self._is_redirected and bool(self._asked.steps)

"""Write each address of a site in one way, and tell pages from files and from links that do something."""

import re
from urllib.parse import quote, unquote, urljoin, urlsplit

from yarl import URL

from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.selectors.links import stable_link, without_parameters

MAX_URL_LENGTH = 2000

# Braces are escaped too, so that no page can name a secret as `${PAGEBELL_SECRET_NAME}` in a link.
_SAFE = "%/:@!$&'()+*,;=[]|?"
_HOST = lazy_regex(r"[\w.:-]+")
_ESCAPE = lazy_regex(r"%([0-9a-fA-F]{2})?")
_UNRESERVED = lazy_regex(r"[\w.~-]", re.ASCII)
_INDEX_FILE = lazy_regex(r"/(?:index\.(?:s?html?|php|aspx?|jsp)|[dD]efault\.aspx?)$")
_TRACKING = lazy_regex(
    r"(?:(?:utm|itm|mtm|pk|hsa|pd_rd|pf_rd|trk)_\w+|\w{1,4}clid|[gw]braid|gad_\w+|gclsrc|srsltid|igshid|icid"
    r"|mc_[ce]id|mkt_tok|_ga|_gl|_hs\w+|__hs\w+|ref_|ref_src|ref_url|cm_(?:sp|mmc|re)|spm|trk|_"
    # No link that a page is known by carries the session of whoever saw it.
    r"|(?:php|j)?sess(?:ion)?_?id)(?:=.*)?",
    re.I,
)
_FILE = lazy_regex(
    r"\.(?:a?png|jpe?g|gif|webp|avif|svgz?|ico|bmp|tiff?|heic|psd|eps|mp[34g]|m4[av]|mpeg|mov|avi|mkv|web[am]"
    r"|wm[av]|flv|og[gv]|wav|flac|aac|zip|t?gz|bz2|xz|zst|7z|rar|tar|jar|whl|exe|msi|dmg|pkg|deb|rpm|apk|iso"
    r"|bin|epub|mobi|pptx?|woff2?|[ot]tf|eot|css|wasm|ics|vcf|rss|atom)$",
    re.I,
)
# A capital marks a name, as in a page about Node.js.
_DATA = lazy_regex(r"\.(?:json|xml|map)$|/[a-z\d_.-]+\.m?js$|/(?:feed|rss)/?$")
_VIEW = lazy_regex(
    r"(?i:sort(?:[-_]?(?:by|order|dir|field))?|order[-_]?by|per[-_]?page|page[-_]?size|print(?:able)?|share)=.*"
    r"|(?i:(?:order|dir|direction)=(?:a|de)sc)|C=[NMSD]|O=[AD]"
)
_LOGOUT = lazy_regex(r"/(?:log|sign)[-_]?(?:out|off)(?:\.(?:php|aspx?|jsp|do))?/?(?:[?;]|$)", re.I)
_ACTION = lazy_regex(
    # Further down, such a name is as likely that of a manual's page about logging out.
    rf"^https?://[^/]*(?:/[^/]*)?{_LOGOUT.pattern}|/cdn-cgi/|/(?:cart|basket)/(?:add|remove)\b"
    r"|[?&;](?:add[-_]?to[-_]?\w+|remove_item|replytocom|_?wpnonce|nonce|sesskey|\w*[cx]srf\w*)="
    r"|[?&;](?:action|do|mode|op|cmd|task)=(?:log_?(?:out|off)|sign_?out|add|delete|remove|edit|unsubscribe)\b",
    re.I,
)


def clean_url(link: str, base: str = "") -> str | None:
    """Return a link's address without fragment, login, session and tracking; None if it is no web page."""
    if len(link) > 2 * MAX_URL_LENGTH:
        return None
    address, mark, query = link.strip().partition("#")[0].partition("?")
    try:
        parts = urlsplit(urljoin(base, address.replace("\\", "/") + mark + query))
        if parts.scheme not in ("http", "https") or not _HOST.fullmatch(parts.hostname or ""):
            return None
        origin = URL(f"{parts.scheme}://{parts.netloc}").origin()
        path = _without_dot_segments(_escaped(parts.path) or "/")
        url = f"{origin}{path}{'?' * bool(parts.query)}{_escaped(parts.query)}"
    except ValueError:
        return None
    url = without_parameters(stable_link(url), _TRACKING)
    return url if len(url) <= MAX_URL_LENGTH else None


def _escaped(text: str) -> str:
    def usual(escape: re.Match[str]) -> str:
        if not escape[1]:
            return "%25"
        character = chr(int(escape[1], 16))
        return character if _UNRESERVED.match(character) else escape[0].upper()

    return _ESCAPE.sub(usual, quote(text, _SAFE))


def _without_dot_segments(path: str) -> str:
    return urlsplit(urljoin("http://host/", f"/.{path}")).path if "/." in path else path


def split_url(url: str) -> tuple[str, str, str]:
    """Return the host with its port, the path and the query of a clean address. `www.` does not count."""
    address, _, query = url.partition("?")
    host, _, path = address.partition("://")[2].partition("/")
    return host.removeprefix("www."), f"/{path}", query


def origin_of(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def identity_of(url: str) -> str:
    """Return what the spellings of one page's clean address share.

    They may differ in the scheme, `www.`, a last slash, an index file's name and the order of the parameters.
    """
    host, path, query = split_url(url)
    path = _INDEX_FILE.sub("", path).rstrip("/")
    return f"{host}{path}{'?' * bool(query)}{'&'.join(sorted(set(query.split('&')) - {''}))}"


def is_file(url: str) -> bool:
    """Tell whether the address names a file without text, such as a picture or an archive."""
    return _FILE.search(split_url(url)[1]) is not None


def is_data(url: str) -> bool:
    """Tell whether the address names a feed, a script or data, which mostly repeats what a page says."""
    return _DATA.search(split_url(url)[1]) is not None


def without_view(url: str) -> str:
    """Drop the parameters that only sort a page, or show it in another way."""
    return without_parameters(url, _VIEW)


def is_action(url: str) -> bool:
    """Tell whether fetching the address may do something, such as log out or fill a cart."""
    return _ACTION.search(unquote(url)) is not None


def may_log_out(url: str) -> bool:
    return _LOGOUT.search(url) is not None

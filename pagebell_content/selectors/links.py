"""Write a link's address as it counts in a text: unmasked, and without the visitor's session id."""

import re

_SESSION_IN_PATH = re.compile(
    r";(?:jsessionid|phpsessid|sessionid|sid)=[^/;]*|/\((?:[A-Z]\([\w-]{16,500}\)){1,3}\)(?=/)", re.I
)
_SESSION_PARAMETER = re.compile(
    r"(?:jsessionid|phpsessid|aspsessionid\w*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid)=.*"
    # These names also number stories and meetings, so the value must look like a secret.
    r"|(?:(?:force|_)?_?sid|\w{0,20}sess(?:ion)?[_-]?(?:id|key|token)?)=(?=.*\d)(?=.*[a-z])[a-z\d]{16,}(?:[.!].*)?"
    r"|\w{0,20}session[_-]?(?:id|key|token)=[\da-f-]{36}|s=[\da-f]{32}",
    re.I,
)
_PARAMETER = re.compile(r"[^&;]+[&;]*")
_MAY_HAVE_SESSION = re.compile(r"[?;(]")
_MASKED_MAIL = "/cdn-cgi/l/email-protection#"


def stable_link(link: str) -> str:
    if _MASKED_MAIL in link and (address := unmask_mail(link.partition(_MASKED_MAIL)[2])):
        return f"mailto:{address}"
    if not _MAY_HAVE_SESSION.search(link):
        return link
    path = re.split("[?#]", link, maxsplit=1)[0]
    return without_parameters(_SESSION_IN_PATH.sub("", path) + link[len(path) :], _SESSION_PARAMETER)


def without_parameters(link: str, unwanted: re.Pattern[str]) -> str:
    """Drop the parameters that the pattern matches as a whole, and leave the others as they are written."""
    address, hash_, fragment = link.partition("#")
    path, _, query = address.partition("?")
    parameters = _PARAMETER.findall(query)
    kept = [each for each in parameters if not unwanted.fullmatch(each.rstrip("&;"))]
    query = "".join(kept).rstrip("&;")
    return link if kept == parameters else f"{path}{'?' * bool(query)}{query}{hash_}{fragment}"


def unmask_mail(masked: str) -> str:
    """Undo Cloudflare's masking, whose first byte is the key to the others. Return "" if it is none."""
    try:
        key, *rest = bytes.fromhex(masked)
        return bytes(byte ^ key for byte in rest).decode()
    except ValueError:
        return ""

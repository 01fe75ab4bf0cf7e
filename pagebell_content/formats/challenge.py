"""Recognise a bot challenge that was served as a success.

A wrong guess would blind a task for good, so it takes a page with next to no text, and either the markup
of a vendor's interstitial or a headline that does nothing but challenge the visitor.
"""

import re

from selectolax.lexbor import LexborHTMLParser

from pagebell_content.formats.html_text import pieces, text_of
from pagebell_content.normalise import normalise

MAX_CHALLENGE_LENGTH = 1000

_INTERSTITIAL = """
    form#challenge-form[action*="__cf_chl"], #challenge-running, #challenge-error-text, #cf-challenge-running,
    .cf-browser-verification, #cf-error-details, #px-captcha, iframe[src*="captcha-delivery.com"],
    script[src*="ct.captcha-delivery.com"], iframe[src*="_Incapsula_Resource"], #sec-if-cpt-container,
    form[action*="/errors/validateCaptcha"], script#anubis_challenge, #ddg-captcha"""
_INTERSTITIAL_SCRIPT = re.compile(r"window\._cf_chl_opt\s*=|window\.gokuProps\s*=")
CAPTCHA = '.g-recaptcha, .h-captcha, .cf-turnstile, iframe[src*="captcha" i], img[src*="captcha" i]'
OWN_CONTENT = 'article, textarea:not([name*="captcha"]), input[type=email], input[type=password]'

_DEMAND = (
    r"(?:verify(?:ing)?|confirm|prove|making sure|checking)(?: that| if)? you(?: are|['’]re) "
    r"(?:a |an? actual |a real )?(?:human(?: being)?|person|not a (?:ro)?bot)"
    r"|checking (?:your browser(?: before [^\n]{0,80})?|if the site connection is secure)"
    r"|enable javascript and cookies to continue"
    r"|(?:complete|solve) the (?:captcha|security check)(?: below)?"
    r"|our systems have detected unusual traffic[^\n]{0,200}"
)
_DEMAND_LINE = re.compile(rf"(?:please )?(?:{_DEMAND})(?: to (?:continue|proceed|access [^\n]{{0,80}}))?\W*")
_ANY_DEMAND = re.compile(rf"{_DEMAND}|(?:think|thinks) you (?:are|were) a bot|reference #\d+\.[0-9a-f]+\.")
_STALLING_LINE = re.compile(
    r"(?:just a moment|one more step|one moment,? please|please wait|attention required\W*(?:cloudflare)?"
    r"|access denied|access to this page has been denied|pardon our interruption|captcha|ddos-guard"
    r"|(?:security|robot|bot|human|browser) (?:check(?:point)?|verification)|verification required"
    r"|are you (?:a )?(?:human|robot))\W*"
)


def is_challenge(tree: LexborHTMLParser, text: str) -> bool:
    """Judge a page that has this `short_text`."""
    if tree.css_first(_INTERSTITIAL) is not None and tree.css_first(OWN_CONTENT) is None:
        return True
    if any(_INTERSTITIAL_SCRIPT.search(script.text()) for script in tree.css("script")):
        return True
    if tree.css_first(OWN_CONTENT) is not None:
        return False
    headlines = [normalise(text_of(node)).lower() for node in tree.css("head > title, h1")[:2]]
    headlines.append(text.partition("\n")[0])
    if any(map(_DEMAND_LINE.fullmatch, headlines)):
        return True
    stalls = any(map(_STALLING_LINE.fullmatch, headlines))
    return stalls and (bool(_ANY_DEMAND.search(text)) or tree.css_first(CAPTCHA) is not None)


def short_text(tree: LexborHTMLParser) -> str | None:
    """Return the page's text, or None as soon as it proves too long for a challenge."""
    seen = []
    length = 0
    for piece in filter(None, pieces(tree.body) if tree.body else ()):
        seen.append(piece)
        if not piece.isspace() and (length := length + len("".join(piece.split()))) > MAX_CHALLENGE_LENGTH:
            return None
    return normalise("".join(seen)).lower()

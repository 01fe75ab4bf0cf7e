"""Read the words that an element shows without holding them as text: labels and masked mail addresses."""

import html
import re
from base64 import b64decode
from collections.abc import Mapping
from itertools import islice

from selectolax.lexbor import LexborNode

from pagebell_content.selectors.links import unmask_mail
from pagebell_content.word_sets import names

Attributes = Mapping[str, str | None]

MAX_ICON_NODES = 30

_MAY_BE_ICON = names("a abbr b button div em i li picture small span strong td th")
_ICON_ROLES = names("button link cell gridcell")
_FIELD_TYPES = names("text number email url tel date time datetime-local month week range")
_FOR_PROGRAMS = re.compile(
    r"token|csrf|nonce|captcha|honey|stamp|(?<![a-z])hp(?![a-z])|hidden|display: ?none", re.I
)
_TICK_OR_CROSS = re.compile(
    r"""(?:[\s"#/](?:fa|bi|mdi|glyphicon|dashicons|lucide|feather|\w{0,20}icon)[-_]{1,2}"""
    r"""|["/](?=\w+\.(?:png|gif|svg)))"""
    r"(check|checkmark|tick|ok|yes|times|xmark|x|cross|close|remove|no|minus|dash)(?![a-z])"
)
"""The name of an icon that stands for yes or no in a cell of a table."""
# A coloured dot, the glyph of an icon font and the writer's `TRACER` say nothing without a label.
_WORDS = re.compile(r"(?!\ufdd0)[\s•■●⬤\ue000-\uf8ff]*+\S")
_CLOAKED_TEXT = re.compile(r"addy_text\w{1,40} ?= ?((?:'[^']{0,200}'[ +]{0,3}){1,20});")


def label_of(node: LexborNode, attributes: Attributes) -> str:
    """Return the value of a field or a gauge, or the label of an image, an icon or an icon's holder."""
    tag, role = node.tag or "", attributes.get("role")
    label = (attributes.get("aria-label") or attributes.get("title") or "").strip()
    if tag == "img" or (tag == "input" and attributes.get("type") == "image"):
        return (attributes.get("alt") or "").strip() or label
    if value := _shown_value(tag, attributes):
        return value
    if tag == "svg" and not label and attributes.get("aria-hidden") != "true":
        return next((child.text().strip() for child in islice(node.iter(), 3) if child.tag == "title"), "")
    if tag == "input" and attributes.get("type") == "checkbox" and "disabled" in attributes:
        return "x" if "checked" in attributes else ""
    if not label and tag in ("td", "th") and is_wordless(node):
        return found[1] if (found := _TICK_OR_CROSS.search(node.html or "")) else ""
    if not label or tag == "svg" or role in ("img", "image"):
        return label
    may_be_icon = (tag in _MAY_BE_ICON or "-" in tag) and (not role or role in _ICON_ROLES)
    return label if may_be_icon and is_wordless(node) else ""


def _shown_value(tag: str, attributes: Attributes) -> str:
    """Return what a field holds, or how far a gauge has got. A field that only traps bots shows nothing."""
    value, most = attributes.get("value"), attributes.get("max")
    if tag == "input":
        if not value or (attributes.get("type") or "text").lower() not in _FIELD_TYPES:
            return ""
        is_skipped = attributes.get("tabindex") == "-1" and {"readonly", "disabled"}.isdisjoint(attributes)
        described = " ".join(attributes.get(name) or "" for name in ("name", "id", "class", "style"))
        is_unseen = is_skipped or attributes.get("aria-hidden") == "true" or _FOR_PROGRAMS.search(described)
        return "" if is_unseen else value.strip()
    if attributes.get("role") in ("progressbar", "meter") and tag not in ("progress", "meter"):
        value, most = attributes.get("aria-valuenow"), attributes.get("aria-valuemax")
    elif tag not in ("progress", "meter"):
        return ""
    return attributes.get("aria-valuetext") or "/".join(filter(None, (value, value and most)))


def is_wordless(element: LexborNode) -> bool:
    """Return whether the element is small, and has neither words nor another label inside."""
    waiting, has_words = [element], str.strip if element.tag in ("a", "button") else _WORDS.match
    for parent in waiting:
        for node in parent.iter(include_text=True):
            if node.is_text_node and has_words(node.text_content or ""):
                return False
            if node.is_element_node:
                if len(waiting) > MAX_ICON_NODES or any(map(node.attrs.get, ("alt", "aria-label", "title"))):
                    return False
                waiting += [node] * (node.tag != "svg" or bool(label_of(node, node.attributes)))
    return True


def masked_mail(node: LexborNode, attributes: Attributes) -> str:
    """Return the address that Cloudflare's or Joomla's script would put in place of the element's text."""
    if masked := attributes.get("data-cfemail"):
        return unmask_mail(masked)
    if node.tag == "joomla-hidden-mail":
        try:
            return b64decode(attributes.get("text") or "").decode()
        except ValueError:
            return ""
    if (attributes.get("id") or "").startswith("cloak") and (script := node.next) and script.tag == "script":
        found = _CLOAKED_TEXT.search(script.text()[:5000])
        return html.unescape("".join(found[1].split("'")[1::2])) if found else ""
    return ""

"""Write a message for a service with little room, such as a chat or a phone call. The texts are unescaped."""

from collections.abc import Callable

from notifier.provider import Message
from notifier.rendering.digest import DigestMessage
from notifier.rendering.fitting import MessageParts, fit
from notifier.rendering.templates import TemplatedMessage


def fit_message(message: Message, fits: Callable[[str], bool], headline: bool = True) -> str:
    """Return as much of the message as fits. Without `headline` the service shows the subject by itself."""
    subject, text = message.subject if headline else "", message.text.strip()
    if isinstance(message, DigestMessage):
        return message.fitted(fits, subject)
    if isinstance(message, TemplatedMessage) and fits(whole := MessageParts(subject, text).text):
        return whole
    link = _cut_note(message, linked=True) or _page_url(message)
    details = "\n".join(line for line in text.split("\n") if not link or line != link)
    return fit(MessageParts(subject, details, link), fits)


def fit_speech(message: Message, fits: Callable[[str], bool]) -> str:
    """Return what a call says, which holds no address."""
    if isinstance(message, TemplatedMessage):
        note = "" if fits(message.text) else _cut_note(message, linked=False)
        return fit(MessageParts("", message.text, note), fits)
    opening = f"Pagebell. {message.subject}." + "\nThe template failed." * (
        "templateError" in message.payload
    )
    if isinstance(message, DigestMessage):
        return message.fitted(fits, opening, linked=False)
    summary = message.payload.get("summary") or {}
    lines = [
        f"{side.capitalize()}: {line}."
        for side in ("added", "removed", "moved")
        for line in summary.get(side, [])
        if line not in message.subject
    ]
    return fit(MessageParts(opening, "\n".join(lines)), fits)


def own_links(message: Message) -> set[str]:
    """Return the addresses that Pagebell itself wrote into the text, which escaping would break."""
    if isinstance(message, TemplatedMessage) and message.standard:
        return own_links(message.standard)
    links = {_page_url(message)}
    if isinstance(message, DigestMessage):
        links.add(f"{message.dashboard}/")
        links.update(
            link for entry in message.entries for page in entry.pages for link in (page.url, page.details)
        )
    return links - {""}


def _cut_note(message: Message, linked: bool) -> str:
    """Say where the whole of a digest is, for one whose template wrote more than fits."""
    if not (isinstance(message, TemplatedMessage) and isinstance(message.standard, DigestMessage)):
        return ""
    return f"Cut short. All {message.payload['total']:,} are {message.standard.where(linked)}"


def _page_url(message: Message) -> str:
    return (message.payload.get("task") or {}).get("pageURL") or ""

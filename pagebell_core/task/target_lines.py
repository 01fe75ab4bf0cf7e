"""Split what a person typed into a box of targets."""

import re

_MAILBOX = r"[^\s@,;:/=]{1,64}@[\w.-]{1,255}(?![^\s,;])"
_ADDRESS = r"[a-z][a-z0-9+.-]{0,40}://|mailto:|channel:|tel:"
_AFTER_A_GAP = re.compile(rf"(?i)(?<![\s,;])[,;]*+\s[\s,;]*+(?={_ADDRESS}|{_MAILBOX}|\$\{{)")
_AFTER_A_COMMA = re.compile(rf"(?i)[,;](?={_ADDRESS}|{_MAILBOX})")
_LISTS_RECIPIENTS = re.compile(r"(?i)[?&](?:to|cc|bcc)=[^&]*$|^(?!https?:)[\w+.-]+://")


def split_targets(text: str) -> list[str]:
    """Return the targets in a text, which has one a line or several with commas or spaces between them."""
    targets: list[str] = []
    for piece in (piece for line in text.splitlines() for piece in _AFTER_A_GAP.split(line)):
        first, *others = _AFTER_A_COMMA.split(piece.strip().strip(",;"))
        targets.append(first)
        for other in others:
            # A service's own address may list mailboxes.
            if ":" not in other and _LISTS_RECIPIENTS.search(targets[-1]):
                targets[-1] += f",{other}"
            else:
                targets.append(other)
    return [with_mailto(target) for target in targets if target.strip()]


def with_mailto(text: str) -> str:
    text = text.strip()
    return f"mailto:{text}" if "@" in text and ":" not in text else text

"""A provider's error may quote an address, a header or a setting, whole or in part."""

import base64
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from pagebell_core.masking import MASK, mask_urls
from pagebell_core.models.target import Target
from pagebell_core.settings import Settings

MAX_ERROR = 500
_LOGIN = re.compile(r"://([^/?#:]*):([^/?#]*)@")


def without_secrets(text: str, target: Target, settings: Settings) -> str:
    if target.url:
        text = text.replace(target.url, target.label)
    spellings = {
        spelling
        for secret in _secrets(target, settings)
        if len(secret) > 3
        for spelling in (secret, unquote(secret), quote(secret, safe="", errors="replace"))
    }
    for secret in sorted(spellings, key=len, reverse=True):
        # In any letter case, because a token that stands in place of a host may come back in lower case.
        text = re.sub(re.escape(secret), MASK, text, flags=re.IGNORECASE)
    return mask_urls(text)[:MAX_ERROR].encode(errors="replace").decode()


def _secrets(target: Target, settings: Settings) -> Iterator[str]:
    label = target.label
    yield from (part for part in re.split("[:/?#&=@,]", target.url) if part not in label)
    yield from (word for value in target.headers.values() for word in value.split())
    for secret in (target.secret, settings.webhook_secret):
        yield (secret or "").removeprefix("whsec_")
    logins = [found.groups() for url in (target.url, settings.smtp or "") if (found := _LOGIN.search(url))]
    for user, password in [*logins, (settings.twilio_account or "", settings.twilio_token or "")]:
        if password:
            yield password
            yield base64.b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode()

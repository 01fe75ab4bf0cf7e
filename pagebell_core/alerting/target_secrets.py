"""Fill the operator's secrets into a target for one try. The result is never stored or shown."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from pydantic import ValidationError

from pagebell_core.errors import DeliveryError, InvalidInputError, Retry
from pagebell_core.masking import SECRET_REFERENCE
from pagebell_core.settings import read_env_file
from pagebell_core.task.target import CHANNEL, FROM_SECRET, Target

_IN_QUERY_VALUE = re.compile(r"\?.*=[^&]*\Z")
_BEFORE_HOST = re.compile(r"[^/?#]*@")


def secret_names(target: Target) -> list[str]:
    """Return the names of the secrets that the target's address, signing secret and headers refer to."""
    written = " ".join([target.url, target.secret or "", *target.headers.values()])
    return list(dict.fromkeys(SECRET_REFERENCE.findall(written)))


def secret_values(target: Target) -> dict[str, str]:
    """Read the target's secrets by name, from the environment or else `.env`. An unset one is empty."""
    return {
        name: (os.environ.get(name) or read_env_file(Path(".env")).get(name, "")).strip()
        for name in secret_names(target)
    }


def ready_to_send(target: Target, trusted: bool) -> Target:
    """Return the target as its provider needs it. Raises DeliveryError, on which its alerts wait."""
    if target.provider == CHANNEL:
        raise DeliveryError(no_such_channel(target.channel_name), Retry.TARGET)
    if not (names := secret_names(target)):
        return target
    if not trusted:
        raise DeliveryError(
            f"only the operator's targets may use secrets; remove ${{{names[0]}}}", Retry.TARGET
        )
    try:
        return _filled(target, secret_values(target))
    except InvalidInputError as error:
        raise DeliveryError(str(error), Retry.TARGET) from None


def no_such_channel(name: str) -> str:
    return f"there is no channel {name!r}; make it under Channels, or with `pagebell channels set {name} URL`"


def _filled(target: Target, values: dict[str, str]) -> Target:
    if unset := [name for name, value in values.items() if not value]:
        raise InvalidInputError(f"{unset[0]} is not set; set it in the notifier's environment or .env file")

    def fill(text: str) -> str:
        return SECRET_REFERENCE.sub(lambda found: values[found[1]], text)

    fields = dict(target) | {
        "url": SECRET_REFERENCE.sub(lambda found: _escaped(values[found[1]], found), target.url),
        "provider": "" if target.provider == FROM_SECRET else target.provider,
        "secret": target.secret and fill(target.secret),
        "headers": {name: fill(value) for name, value in target.headers.items()},
    }
    try:
        filled = Target.model_validate(fields)
    except ValidationError:  # Its message would repeat the secret.
        filled = None
    if filled is None or filled.is_indirect:
        raise InvalidInputError(
            f"with {' and '.join(values)} filled in, the target is not valid; correct the value"
        )
    return filled


def _escaped(value: str, place: re.Match[str]) -> str:
    """Percent-encode a value in a login or a parameter. Elsewhere it may span several parts of a URL."""
    before, after = place.string[: place.start()], place.string[place.end() :]
    if _IN_QUERY_VALUE.search(before):
        return quote(value, safe="")
    in_login = re.search(r"://[^/?#]*\Z", before) and _BEFORE_HOST.match(after)
    return quote(value, safe=":") if in_login else value

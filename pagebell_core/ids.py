"""Convert between ids, which keep their type, and the text keys that stand for them."""

import re
import secrets
from urllib.parse import quote

from msgspec import Struct

from pagebell_core.errors import InvalidInputError


class Oid(Struct, frozen=True):
    """A MongoDB ObjectId, without the driver."""

    hex: str

    @classmethod
    def parse(cls, text: object) -> "Oid":
        if not (isinstance(text, str) and re.fullmatch("[0-9a-fA-F]{24}", text)):
            raise InvalidInputError(f"{text!r} is not an ObjectId, which has 24 hexadecimal digits")
        return cls(text.lower())

    @classmethod
    def new(cls) -> "Oid":
        # Random throughout, unlike a driver's, so that a short prefix names one task.
        return cls(secrets.token_hex(12))

    def __str__(self) -> str:
        return self.hex


Id = Oid | int | str


def key_of(value: object) -> str:
    """Write an id as a key that records its type: `o:…`, `i:…` or `s:…`. Raises for any other type."""
    match value:
        case Oid():
            return f"o:{value}"
        case str():
            return f"s:{value}"
        # MongoDB holds 1.0 and 1 to be the same id, and JavaScript drivers may send either.
        case int() | float() if not isinstance(value, bool) and abs(value) < 2**63 and value == int(value):
            return f"i:{int(value)}"
    raise InvalidInputError(f"{value!r} cannot be an id; use an ObjectId, an integer or a string")


def id_of(key: str) -> Id:
    kind, text = key[0], key[2:]
    return Oid(text) if kind == "o" else int(text) if kind == "i" else text


def id_text(key: str) -> str:
    return key[2:]


def keys_spelled(text: str) -> list[str]:
    """Return the keys of all ids that print as `text`."""
    keys = [key_of(text)]
    if re.fullmatch("-?[0-9]{1,19}", text) and abs(int(text)) < 2**63:
        keys.append(key_of(int(text)))
    if re.fullmatch("[0-9a-fA-F]{24}", text):
        keys.append(key_of(Oid.parse(text)))
    return keys


def reference_to(key: str) -> str:
    """Spell the id as a segment of a URL. Only a string that reads like another id keeps its `s:`."""
    text = id_text(key)
    plain = keys_spelled(text)[-1] == key and text[1:2] != ":" and text.strip(".")
    return text if plain else key


def task_path(key: str, below: str = "") -> str:
    """Return the path of a task in the dashboard and the API, or of something below it."""
    return f"/tasks/{quote(reference_to(key), safe='')}{below}"

"""The part of a task that decides what a check fetches and what its text means."""

from dataclasses import dataclass
from typing import Literal

from pagebell_core.ids import digest, sha256
from pagebell_core.models.record import Record

Engine = Literal["browser", "http"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Definition(Record):
    url: str
    selector: str | None = None
    engine: Engine | Literal["auto"] = "auto"
    remove: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep_html: bool = False
    min_length: int = 0
    words: tuple[str, ...] = ()
    """With words, their appearance alerts and other changes do not."""

    @property
    def fingerprint(self) -> str:
        return sha256(self.pack())

    @property
    def source(self) -> str:
        """Texts from different sources cannot be compared: a new source starts a new baseline."""
        return digest(self.url, self.selector)

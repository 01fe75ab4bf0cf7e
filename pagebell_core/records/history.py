"""A task's history: one row a check."""

from collections.abc import Sequence
from typing import Any, Literal, Self, get_args

from msgspec.structs import replace

from pagebell_content.focus.outline import ChangeOutline
from pagebell_content.record import Record
from pagebell_core.clock import to_datetime
from pagebell_core.ids import id_of
from pagebell_core.records.check import PendingCheck
from pagebell_core.records.listing_keys import place
from pagebell_core.records.model import Consultation
from pagebell_core.records.reasons import (
    Clause,
    StoredCodes,
    read_clauses,
    sentence,
    stored_codes,
)
from pagebell_core.task.definition import Engine

Verdict = Literal["baseline", "unchanged", "changed", "failed", "superseded"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
Status = Literal["success", "error", "timeout"]

MAX_TEXT_BYTES = 1024 * 1024
MINOR_PLACES = "-"
"""The start of a minor change's place. It sorts before digits, so one index lists both kinds apart."""


class HistoryRow(Record, frozen=True, kw_only=True):
    id: str
    task_key: str
    sequence: int
    begin_time: int
    finish_time: int
    status: Status
    verdict: Verdict
    reason: str
    codes: StoredCodes = ()
    """Read them through `clauses`, and set them through `with_clauses`."""
    pptr_id: str | None = None
    engine: Engine | None = None
    err: str | None = None
    error_kind: str | None = None
    attempts: int = 1
    duration: int = 0
    lag: int = 0
    """How long after its slot the check started, plus how long its result waited to be saved."""
    text_hash: str | None = None
    text_content: str | None = None
    truncated: bool = False
    outer_html: str | None = None
    previous_hash: str | None = None
    """The text that a change was measured against."""
    page_hash: str | None = None
    page_too_large: bool = False
    """The page would have been kept, but for its size."""
    screenshot_hash: str | None = None
    previous_screenshot_hash: str | None = None
    visual_change: str | None = None
    """How the two screenshots differ, in words, where that is beyond the tolerance."""
    engine_switched: bool = False
    """The text differs from the baseline's, and the verdict puts that down to another engine."""
    follows_failure: bool = False
    """The row is a baseline, and the check before it failed, as it does before a selector is repaired."""
    definition: str | None = None
    """The fingerprint of the definition that the check ran with."""
    minor: bool = False
    """Only the page's furniture or layout changed."""
    outline: ChangeOutline | None = None
    imported: bool = False
    """Another tool made the check, so its change does not show in the inbox."""
    model: Consultation | None = None

    @classmethod
    def superseded(cls, task_key: str, check: PendingCheck, reason: str, now: int) -> Self:
        """Return the row of a check that ends without a result."""
        return cls(
            id=check.id,
            task_key=task_key,
            sequence=check.sequence,
            begin_time=check.scheduled_at,
            finish_time=now,
            status="error",
            err=reason,
            verdict="superseded",
            reason=reason,
            codes=stored_codes([Clause("superseded", reason)]),
        )

    @property
    def clauses(self) -> list[Clause]:
        return list(read_clauses(self.reason, self.codes))

    def with_clauses(self, clauses: Sequence[Clause]) -> Self:
        return replace(self, reason=sentence(clauses), codes=stored_codes(clauses))

    @property
    def place(self) -> str | None:
        """The row's position among the changes of all tasks; None if it is not listed there."""
        if self.verdict != "changed" or self.imported:
            return None
        return MINOR_PLACES * self.is_quiet + place(self.finish_time, self.id)

    @property
    def is_quiet(self) -> bool:
        """Whether the change is minor, and no rule on words or numbers made an alert of it."""
        return self.minor and all(code != "rule_met" for code, _ in self.codes)

    @property
    def hashes(self) -> list[str]:
        """The blobs that must be kept for the row. A row that only repeats a text needs none."""
        if self.text_content is None and not (self.page_hash or self.screenshot_hash):
            return []
        named = (self.text_hash, self.previous_hash, self.page_hash, self.screenshot_hash, self.definition)
        return [content_hash for content_hash in (*named, self.previous_screenshot_hash) if content_hash]

    def to_document(self) -> dict[str, Any]:
        """Return the row as other programs see it in `taskHistory`."""
        fields = self.to_fields()
        del fields["id"], fields["taskKey"]
        always = {"pptrId": None, "engine": None, "err": None, "textHash": None, "checked": 1}
        return {
            "_id": self.id,
            "taskId": id_of(self.task_key),
            **always,
            **fields,
            "finishTime": to_datetime(self.finish_time),
        }


def clip(text: str, limit: int = MAX_TEXT_BYTES) -> str:
    """Cut the text, between characters, to at most `limit` bytes of UTF-8."""
    return text if len(text) * 4 <= limit else text[:limit].encode()[:limit].decode(errors="ignore")


class LatestVerdict(Record, frozen=True, kw_only=True):
    """The latest verdict, for listings."""

    verdict: str
    reason: str
    at: int

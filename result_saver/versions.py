"""The two versions that judging a result compares, each unpacked or loaded once, when it is needed."""

from functools import cached_property

from pagebell_content.formats.title import page_title
from pagebell_content.hashing import sha256
from pagebell_content.page import Page
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.check import Failure, Success
from pagebell_core.records.compression import decompress
from pagebell_core.records.decision_state import Baseline
from pagebell_core.store.blob_loading import load_page, load_text
from pagebell_core.store.ports import Blobs


class ComparedVersions:
    """The text and the page of a result's outcome, and those of the task's baseline."""

    def __init__(
        self, blobs: Blobs, task_key: str, baseline: Baseline | None, outcome: Success | Failure
    ) -> None:
        self.blobs, self.task_key, self.baseline, self.outcome = blobs, task_key, baseline, outcome
        self.loaded: dict[str | None, bytes] = {}
        """The data of the baseline's blobs that were loaded with those of other tasks, by hash."""
        self._old_text: str | None = None
        self._old_page: Page | None = None

    @cached_property
    def text(self) -> str | None:
        """None where the worker sent none. Raises InvalidInputError if the result is unsound."""
        if isinstance(self.outcome, Failure) or self.outcome.text is None:
            return None
        if sha256(content := decompress(self.outcome.text)) != self.outcome.text_hash:
            raise InvalidInputError("the result's text does not match its hash")
        return content.decode()

    @cached_property
    def page(self) -> Page | None:
        return None if self.outcome.page is None else Page.unpack(self._packed_page)

    @property
    def page_hash(self) -> str | None:
        return sha256(self._packed_page) if self.page else None

    @cached_property
    def title(self) -> str | None:
        return page_title(self.page) if self.page else None

    async def old_text(self) -> str | None:
        if self._old_text is None and self.baseline:
            name = self.baseline.text_hash
            self._old_text = await load_text(self.blobs, self.task_key, name, self.loaded.get(name))
        return self._old_text

    async def old_page(self) -> Page | None:
        if self._old_page is None and self.baseline:
            name = self.baseline.page_hash
            self._old_page = await load_page(self.blobs, self.task_key, name, self.loaded.get(name))
        return self._old_page

    def release_pages(self) -> None:
        """Drop the unpacked pages, which a batch would otherwise hold for all of its results."""
        self._old_page = None
        for name in ("page", "_packed_page"):
            vars(self).pop(name, None)

    @cached_property
    def _packed_page(self) -> bytes:
        return decompress(self.outcome.page or b"")

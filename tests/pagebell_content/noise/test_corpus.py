"""Filters learnt from the first half of a generated history silence all its noise, and no real change."""

import random

import pytest

from pagebell.operations.history.suggestions import edit_for
from pagebell_content.extract import extract
from pagebell_content.noise.suggester import suggest
from pagebell_content.page import Page
from pagebell_core.task.model import parse_task
from tests.pagebell_content.noise import histories, site_histories

TASK = {"_id": 1, "pageURL": "https://example.com/"}


@pytest.mark.parametrize("history", histories.HISTORIES + site_histories.HISTORIES)
def test_only_the_planted_changes_still_alert(history):
    checks = history(random.Random(f"1 {history.__name__}"))
    pages = [Page(body=body.encode(), content_type=content_type) for body, content_type, _ in checks]
    proposals = suggest(pages[:30], parse_task(TASK, "UTC").definition).proposals
    definition = parse_task(TASK | edit_for(TASK, proposals), "UTC").definition
    texts = [extract(page, definition).text for page in pages]
    changed = [n for n in range(1, len(texts)) if texts[n] != texts[n - 1]]
    assert proposals and changed == [n for n, (_, _, planted) in enumerate(checks) if planted]

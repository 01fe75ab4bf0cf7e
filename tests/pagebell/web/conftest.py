from pathlib import Path

import pytest

from tests.support.web import chromium, live, page, web, web_settings  # noqa: F401


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            if "chromium" in item.fixturenames:
                item.add_marker(pytest.mark.browser)
            if {"chromium", "live"}.intersection(item.fixturenames):
                item.add_marker(pytest.mark.asyncio(loop_scope="session"), append=False)

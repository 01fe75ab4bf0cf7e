from pathlib import Path

import pytest

from tests.support.web import live, page, web, web_settings  # noqa: F401


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "page" in item.fixturenames and item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.browser)

"""Fixtures that tests of every part use."""

import os

import pytest

from browser_worker.browser.locate import find_browser
from tests.support.bench import Bench
from tests.support.command import Command
from tests.support.site import Site


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def bench(store):
    return Bench(store)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    return Command(tmp_path, monkeypatch, capsys)


@pytest.fixture(scope="session")
def browser_path():
    path = find_browser(os.environ.get("PAGEBELL_TEST_BROWSER"))
    assert path, "These tests need Chromium; scripts/test installs one."
    return path

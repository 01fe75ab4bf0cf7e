"""Fixtures that tests of every part use."""

import pytest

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

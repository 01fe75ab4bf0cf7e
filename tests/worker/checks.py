"""Checks for the worker's tests, and what an engine makes of an address."""

import pytest

from pagebell_core.errors import CheckError
from pagebell_core.models.check import Check, Ticket
from pagebell_core.models.definition import Definition
from pagebell_core.text.extract import extract


def make_check(url, name="check", known=None, **rules):
    ticket = Ticket(task_key="i:1", check_id=name, sequence=1)
    return Check(ticket=ticket, definition=Definition(url=url, **rules), ready_at=0, known=known)


async def text_at(engine, url, selector=None):
    definition = Definition(url=url, selector=selector)
    return extract(await engine.fetch(definition), definition).text


async def error_at(engine, url, selector=None):
    with pytest.raises(CheckError) as caught:
        await text_at(engine, url, selector)
    return caught.value

"""Checks for the worker's tests."""

from pagebell_core.records.check import Check, Ticket
from pagebell_core.task.definition import Definition


def make_check(url, name="check", known=None, **rules):
    ticket = Ticket(task_key="i:1", check_id=name, sequence=1)
    return Check(ticket=ticket, definition=Definition(url=url, **rules), ready_at=0, known=known)

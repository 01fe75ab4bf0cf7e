"""The stored forms of records."""

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagebell_core.errors import InvalidInputError, Retry
from pagebell_core.records.check import Check, Failure, KnownText, Result, Success, Ticket
from pagebell_core.records.state import TaskState
from pagebell_core.task.definition import Definition
from tests.support.records import NOW, URL, alert, heartbeat, pending, row, state

TICKET = Ticket(task_key="i:1", check_id="check", sequence=1)


@given(st.text(), st.integers(0, 2**62))
def test_a_state_survives_each_form(text, number):
    full = state(text, version=number, pending=pending(), rows=(row(text_content=text),), alerts=(alert(),))
    assert TaskState.from_fields(full.to_fields()) == full
    assert TaskState.from_json(full.to_json()) == full
    assert TaskState.unpack(full.pack()) == full


@pytest.mark.parametrize(
    "record",
    [
        Check(
            ticket=TICKET,
            definition=Definition(url=URL, remove=(".ad",), words=("招聘",)),
            ready_at=NOW,
            known=KnownText(text_hash="h", extractor=1),
        ),
        Result(ticket=TICKET, outcome=Success(text_hash="h", length=1, extractor=1, page=b"\xff\0")),
        Result(ticket=TICKET, outcome=Failure(kind="status", message="503", retry=Retry.TRANSIENT)),
        heartbeat(holding=("check",), reached={"checks.any.low": NOW}),
    ],
)
def test_messages_survive_packing(record):
    assert type(record).unpack(record.pack()) == record


def test_a_field_from_a_newer_version_is_skipped():
    assert Ticket.unpack(msgpack.packb({**TICKET.to_fields(), "newer": 1})) == TICKET


@given(st.binary())
def test_other_bytes_are_refused_with_a_sentence(body):
    with pytest.raises(InvalidInputError, match="this is no Result"):
        Result.unpack(body)

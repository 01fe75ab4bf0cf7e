from datetime import UTC, datetime

import pytest

from pagebell_content.hashing import fingerprint, sha256
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid, id_of, key_of, keys_spelled
from pagebell_core.task.documents import TaskDocument, dump_extended, load_extended, require_storable

OID = Oid("61e6a1f0c2b3d4e5f6a7b8c9")
NEW_YEAR = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize("value", [OID, str(OID), 7, "7", -7, "i:7"])
def test_an_id_keeps_its_type_and_is_found_by_its_spelling(value):
    assert id_of(key_of(value)) == value
    assert key_of(value) in keys_spelled(str(value))


def test_ids_and_dates_survive_json():
    fields = {"_id": OID, "endTime": NEW_YEAR, "other": [str(OID), {"招聘": 1.5}]}
    assert load_extended(dump_extended(fields)) == fields


def test_the_canonical_date_of_a_mongodb_export_is_read():
    assert load_extended('{"$date": {"$numberLong": "1893456000000"}}') == NEW_YEAR


def test_the_digest_ignores_field_order_and_what_the_scheduler_keeps():
    plain = TaskDocument("i:1", {"a": 1, "b": 2})
    assert TaskDocument("i:1", {"b": 2, "a": 1, "nextExecuteTime": 5, "error": "x"}).digest == plain.digest
    assert TaskDocument("i:1", {"a": 1, "b": 3}).digest != plain.digest


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("\ud800", "not valid Unicode"),
        ("x" * 2**20, "limit is 1 MiB"),
        (2**63, "cannot be stored"),
        (float("nan"), "cannot be stored"),
        (load_extended('{"$oid": "short"}'), "malformed"),
        ({"$numberDecimal": "1" * 35}, "malformed"),
        ({"$binary": {"base64": "/w==", "subType": "04"}}, "malformed"),
        (load_extended("[" * 60 + "]" * 60), "nested"),
    ],
    ids=range(8),
)
def test_what_one_store_cannot_hold_is_refused(value, cause):
    with pytest.raises(InvalidInputError, match=cause):
        require_storable({"other": value})


def test_a_digest_does_not_depend_on_which_characters_this_python_knows():
    """U+1FAE8 came with Unicode 15, so `repr` escapes it in Python 3.11 and not in 3.12."""
    assert fingerprint("\u62db\U0001fae8") == sha256(rb"('\u62db\U0001fae8',)")[:16]

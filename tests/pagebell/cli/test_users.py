import asyncio
import getpass
import io

import pytest

from pagebell.operations.accounts.passwords import password_matches
from pagebell.operations.accounts.users import find_account
from pagebell.operations.context import open_context
from pagebell_core.settings import load_settings

ANN, BOB = "ann@example.com", "bob@example.com"


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))


def has_password(email, password):
    async def look():
        async with open_context(load_settings()) as context:
            return await password_matches(password, (await find_account(context, email)).password_hash)

    return asyncio.run(look())


def test_accounts_are_added_changed_and_removed(cli, pipe):
    pipe(b"\xef\xbb\xbf a long password \r\nthe second password\nthe third password")
    ann = cli.json("users", "add", ANN)
    assert has_password(ANN, " a long password ")
    bob = cli.json("users", "add", BOB)
    assert (ann["role"], bob["role"], cli.json("users", "list")) == ("admin", "member", [ann, bob])
    assert ann.keys() == {"_id", "email", "role"}
    cli("users", "password", BOB)
    assert has_password(BOB, "the third password")
    assert cli.json("users", "role", BOB, "admin")["role"] == "admin"
    assert "last account" not in cli("users", "remove", ANN).err
    assert "last account" in cli("users", "remove", BOB).err
    assert cli.json("users", "list") == []


@pytest.mark.parametrize(
    ("arguments", "typed", "cause"),
    [
        (["add", ANN], b"", "10 to 1000 characters"),
        (["add", ANN], b"aaaaaaaaaaaa", "4 different"),
        (["add", ANN], b"\xff\xfe long enough", "UTF-8"),
        (["add", "Ann <ann@example.com>"], b"a long password", "not a mail address"),
        (["add", ANN, "--role", "owner"], b"a long password", "admin or member"),
        (["password", ANN], b"a long password", "no account for"),
        (["password", "\udcff@example.com"], b"", "no account for"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(cli, pipe, arguments, typed, cause):
    pipe(typed)
    assert cause in cli("users", *arguments, expect=1).err
    assert cli.json("users", "list") == []


def test_a_terminal_asks_twice(cli, pipe, monkeypatch):
    pipe(b"")
    typed = iter(["a long password", "a long passwort", "a long password", "a long password"])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr(getpass, "getpass", lambda _: next(typed))
    assert "differ" in cli("users", "add", ANN, expect=1).err
    cli("users", "add", ANN)
    assert has_password(ANN, "a long password")


def test_tokens_are_printed_once_and_revoked_by_id_or_name(cli, pipe):
    pipe(b"a long password")
    cli("users", "add", ANN)
    secret = cli("tokens", "add", ANN, "--name", "ci").out.strip()
    second = cli.json("tokens", "add", ANN, "--name", "ci", "--read-only")
    assert {token["id"] == second["id"]: token["readOnly"] for token in cli.json("tokens", "list", ANN)} == {
        False: False,
        True: True,
    }
    assert (len(secret), len(second["token"])) == (46, 46)
    assert secret not in cli("tokens", "list", ANN).out
    assert "ambiguous" in cli("tokens", "revoke", ANN, "ci", expect=1).err
    cli("tokens", "revoke", ANN, second["id"])
    cli("tokens", "revoke", ANN, "ci")
    assert cli.json("tokens", "list", ANN) == []

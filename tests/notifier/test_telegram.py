"""A Telegram address without a chat, against a stand-in for the Bot API."""

import pytest

from notifier.completion import complete_address
from pagebell_core.errors import InvalidInputError, Retry
from pagebell_core.settings import Settings
from tests.notifier.stand_ins import BOT, json_answer, refusal_of, reroute_apprise

UPDATES = f"/bot{BOT}/getUpdates"
ANN = {"message": {"chat": {"id": 42, "type": "private", "first_name": "Ann", "username": "ann"}}}
GROUP = {"my_chat_member": {"chat": {"id": -100, "type": "group", "title": "Ops"}}}


@pytest.fixture
def heard(site, monkeypatch):
    """The bot's updates."""
    reroute_apprise(monkeypatch, site)
    updates = []
    site.handle(UPDATES, lambda _: json_answer(200, {"ok": True, "result": updates}))
    return updates


@pytest.mark.parametrize("token", [BOT, "${PAGEBELL_SECRET_BOT}"])
async def test_the_one_chat_is_filled_in_and_named(heard, monkeypatch, token):
    monkeypatch.setenv("PAGEBELL_SECRET_BOT", BOT)
    heard += [ANN, {"poll": {}}, ANN]
    done = await complete_address(f"tgram://{token}/?silent=yes", Settings(), True)
    assert done.url == f"tgram://{token}/42?silent=yes"
    assert "Ann @ann (chat 42)" in done.note


@pytest.mark.parametrize(
    ("updates", "cause"), [([], "send the bot a message"), ([ANN, GROUP], r"42 \(Ann @ann\), -100 \(Ops\)")]
)
async def test_no_chat_or_several_are_left_to_the_user(heard, updates, cause):
    heard += updates
    with pytest.raises(InvalidInputError, match=cause):
        await complete_address(f"tgram://{BOT}", Settings(), True)


async def test_a_failed_lookup_says_why_without_the_token(site, heard):
    site.handle(
        UPDATES, lambda _: json_answer(409, {"ok": False, "description": f"webhook of {BOT} is active"})
    )
    with pytest.raises(InvalidInputError, match=r"webhook of \S+ is active") as raised:
        await complete_address(f"tgram://{BOT}", Settings(), True)
    assert "hush" not in str(raised.value)


async def test_an_address_with_its_chat_needs_no_lookup(site, heard):
    done = await complete_address(f"tgram://{BOT}?to=7", Settings(), True)
    assert (done.url, done.note, site.requests()) == (f"tgram://{BOT}?to=7", None, [])


async def test_sending_never_guesses_the_chat(site, heard):
    heard.append(ANN)
    error = await refusal_of(f"tgram://{BOT}")
    assert (error.retry, "42 (Ann @ann)" in str(error)) == (Retry.TARGET, True)
    assert [request.path for request in site.requests()] == [UPDATES]

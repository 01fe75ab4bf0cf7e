"""A document's tokens hide no other change, and a logged request holds no credential."""

import random

import pytest

from browser_worker.recheck.templates import RequestContext, UnstorableError
from browser_worker.recheck.tokens import gaps_between, split

NOW = 1_800_000_000_000


def test_a_change_outside_the_tokens_is_never_cut_out():
    chance = random.Random(5)

    def served(parts):
        return b'"'.join(part or chance.randbytes(chance.randint(4, 20)).hex().encode() for part in parts)

    for _ in range(500):
        pieces = [None, None, b"<p>", b"12345678", b"price 5", b"a=b"]
        parts = [b"<html>", *chance.choices(pieces, k=12), b"</html>"]
        first = served(parts)
        gaps = gaps_between(first, served(parts))
        known = split(first, gaps)
        assert len(known.tokens) == parts.count(None)
        assert split(served(parts), gaps).fixed == known.fixed
        place = chance.choice([index for index, part in enumerate(parts) if part])
        old, at = parts[place], chance.randrange(len(parts[place]))
        parts[place] = old[:at] + chance.choice([b"", b"X", b"X" + old[at : at + 1]]) + old[at + 1 :]
        assert split(served(parts), gaps).fixed != known.fixed


def test_a_short_number_is_no_token():
    assert gaps_between(b"{stock:57}", b"{stock:56}") == ()


@pytest.mark.parametrize(
    "text",
    [
        "https://example.com/data?page=1&api_key=hidden!value",
        "https://example.com/data;jsessionid=hidden!value",
        "authorization: Bearer hidden!value",
        '{"variables": {"accessToken": "hidden!value"}}',
    ],
)
def test_a_credential_is_logged_as_its_place_in_an_answer_or_not_at_all(text):
    context = RequestContext((), {0: b"", 1: b"const a = 'hidden!value'"})
    template = context.template(text, NOW, (), ())
    assert "hidden" not in template
    assert context.fill(template, NOW) == text
    with pytest.raises(UnstorableError):
        RequestContext((), {0: b""}).template(text, NOW, (), ())


def test_only_a_time_that_the_page_has_taken_from_the_clock_moves_on():
    context = RequestContext((), {0: b"version = %d" % (NOW + 1)})
    template = context.template(f"?v={NOW + 1}&_={NOW + 2}&s={NOW // 1000 + 3}&id=1234567890", NOW, (), ())
    assert (
        context.fill(template, 1_900_000_000_000)
        == f"?v={NOW + 1}&_=1900000000000&s=1900000000&id=1234567890"
    )

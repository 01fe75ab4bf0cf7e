"""A document's tokens hide no other change, and a logged request is filled in anew."""

import random

from browser_worker.recheck.templates import TemplateWriter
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


def test_only_a_time_that_the_page_has_taken_from_the_clock_moves_on():
    writer = TemplateWriter((), NOW, (), [b"version = %d" % (NOW + 1)])
    template = writer.template(f"?v={NOW + 1}&_={NOW + 2}&s={NOW // 1000 + 3}&id=1234567890", "", "")
    assert (
        template.filled((), 1_900_000_000_000).url
        == f"?v={NOW + 1}&_=1900000000000&s=1900000000&id=1234567890"
    )


def test_a_template_matches_its_request_with_other_tokens_and_times_alone():
    template = TemplateWriter([b"abcdefgh"], NOW, (), ()).template(f"/a?q[]=*&t=abcdefgh&_={NOW}", "[1]", "")
    assert template.matches("/a?q[]=*&t=12345678&_=7#top", "[1]")
    assert not template.matches("/a?q[]=b&t=12345678&_=7", "[1]")
    assert not template.matches("/a?q[]=*&t=12345678&_=7", "1")

"""Which changes of a page's scripts call for a rendering."""

import pytest

from pagebell_content.formats.page_scripts import MAX_VALUES, scripts_match, summarise_scripts
from pagebell_content.hashing import sha256
from pagebell_content.page import Page


def renders(versions):
    """Return for each version whether it is rendered, where the browser always finds the same text."""
    known, rendered = None, []
    for markup in versions:
        page = Page(body=markup.encode(), content_type="text/html")
        rendered.append(known is None or not scripts_match(page, known))
        known = summarise_scripts(page, known, True) if rendered[-1] else known.seen_again()
    return rendered


def token(turn):
    return sha256(bytes([turn]))[:20]


@pytest.mark.parametrize(
    "markup",
    [
        "<script>const stock = #</script>",
        "<SCRIPT type=module>show('größe #')</SCRIPT>",
        '<script type="application/json">{"stock": #}</script><script src=a.js></script>',
        "<script src='/app.js?v=#'></script>",
        "<body onload='show(#)'>",
        '<p data-stock="#"></p><script src=a.js></script>',
    ],
)
def test_a_change_of_what_scripts_run_or_read_is_rendered(markup):
    assert renders(markup.replace("#", value) for value in "001") == [True, False, True]


def test_markup_that_no_script_holds_is_not_rendered():
    versions = (f"<script nonce={token(n)}>go()</script><!-- {n} --><p id=p{n}>" for n in range(3))
    assert renders(versions) == [True, False, False]


@pytest.mark.parametrize(
    "noise",
    [
        lambda n: f"csrf = '{token(n)}', again = '{token(n)}', trace = '{token(n + 50)}=='",
        lambda n: f"now = {1767000000000 + 977 * n}",
        lambda n: f'{{"at":"2026-01-0{n + 1}T10:0{n}:1{n}Z"}}',
        lambda n: (
            f"ids = [{', '.join(map(str, range(10**9, 10**9 + 3 * MAX_VALUES)))}], nonce = '{token(n)}'"
        ),
    ],
)
def test_tokens_and_times_are_learnt_and_hide_nothing_beside_them(noise):
    versions = (f"<script>{noise(n)}; stock = {3 if n < 6 else 2}</script>" for n in range(7))
    assert renders(versions) == [True] * 3 + [False] * 3 + [True]


def test_a_value_that_changes_now_and_then_is_never_noise():
    versions = (f"<script src=/app.{token(n // 2)}.js></script>" for n in range(10))
    assert renders(versions) == [True, False] * 5


def test_a_short_number_takes_longer_to_be_noise_and_zero_never_is():
    versions = (f"<script>left = {n}</script>" for n in range(8, -1, -1))
    assert renders(versions) == [True] * 6 + [False] * 2 + [True]

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from pagebell_content.normalise import normalise
from pagebell_content.word_sets import names
from pagebell_core.errors import CheckError, InvalidInputError
from tests.pagebell_content.text.pages import HTML, JSON, TEXT, XML, read
from tests.pagebell_content.text.pdf import pdf

KINDS = {"blank", "no_match", "challenge", "cut_off", "too_deep", "too_large", "wrong_format", "unreadable"}
SEEDS = [
    b'<!DOCTYPE html><meta charset=gbk><base href="//[x"><table><tr><td><a href=/a x:y=1>b</a>'
    b"</table><svg><a/>",
    b'<script type=application/json>{"a":[1]}</script><p hidden>a<pre>b</pre><select><option>c',
    b'{"a": [1.5, {"a": null}, "\\u00e9"], "b": {"c": true}}\n[2]',
    b'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "<a>v</a>">]>'
    b'<a xmlns="u" xmlns:p="v"><p:a p:b="1">&e;</p:a></a>',
    b"<rss><channel><item><link>/a</link><description><![CDATA[<a href=x>b]]></description>"
    b"</item></channel></rss>",
    "a;b\nя;1\n".encode("utf-16"),
    pdf("Menu"),
]
SELECTORS = ["a", "*", "*:contains(b)", "a::attr(href)", "//a", "//@*", "//node()", "/", "$", "$..a", "$..*"]
types = st.sampled_from(["", HTML, JSON, XML, TEXT, "image/png", "text/html; charset=utf-16"])
rules = st.fixed_dictionaries(
    {
        "selector": st.none() | st.sampled_from(SELECTORS),
        "remove": st.lists(st.sampled_from(SELECTORS), max_size=1),
        "output": st.sampled_from(["text", "links", "source"]),
        "keepHtml": st.booleans(),
        "ignore": st.sampled_from([[], [r"\b\d"]]),
    }
)


@st.composite
def mutants(draw):
    body = bytearray(draw(st.sampled_from(SEEDS)))
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(body)))
        syntax = st.sampled_from([b"<", b">", b"&", b'"', b":", b"{", b"}", b"\0", b"&#1;", b"</a>"])
        body[start : start + draw(st.integers(0, 8))] = draw(st.binary(max_size=3) | syntax)
    return bytes(body)


def outcome(*arguments, **fields):
    try:
        return read(*arguments, **fields).text_hash
    except CheckError as error:
        return error.kind


@settings(max_examples=1500)
@given(mutants() | st.binary(), types, rules)
def test_any_bytes_give_a_text_or_a_named_failure(body, content_type, fields):
    result = outcome(body, content_type, **fields)
    assert result in KINDS or len(result) == 64


TOKENS = sorted(
    names("$ . .. * [ ] ( ) ? @ a / // | ' , : = == ~ ^ # 1 - :contains( ::attr( :has( count( > + \\ é in")
)


@settings(max_examples=500)
@given(st.sampled_from(["", "$", "//", "a"]), st.lists(st.sampled_from(TOKENS), max_size=5), st.booleans())
def test_any_selector_is_refused_or_runs(start, tokens, removes):
    written = start + "".join(tokens)
    for body in SEEDS[:4]:
        try:
            result = outcome(body, "", **{"remove" if removes else "selector": written})
        except InvalidInputError as error:
            assert str(error).startswith(("cssSelector: ", "remove: "))
        else:
            assert result in KINDS | {"bad_selector"} or len(result) == 64


words = st.text("abcxyzXYZ019ябж", min_size=1, max_size=6)
paragraphs = st.lists(st.lists(words, min_size=1, max_size=4), min_size=1, max_size=4)
spaces = st.text(" \t\r\n", min_size=1, max_size=4)
selectors = st.sampled_from([None, "main", "p", "//p"])


def markup(lines, space=" ", indent="", head=""):
    blocks = (f"<p>{indent}<b>{line[0]}</b>{space}{space.join(line[1:])}{indent}</p>" for line in lines)
    return f"<html>{indent}{head}<main>{indent}{indent.join(blocks)}{indent}</main></html>"


@given(paragraphs, spaces, spaces, selectors)
def test_reindenting_never_changes_the_hash(lines, space, indent, selector):
    assert read(markup(lines, space, indent), HTML, selector) == read(markup(lines), HTML, selector)


@given(
    paragraphs, st.sampled_from(["utf-8", "windows-1251", "koi8-r", "gbk", "shift_jis", "euc-kr"]), selectors
)
def test_reencoding_never_changes_the_hash(lines, label, selector):
    pages = [
        (markup(lines).encode(label), f"text/html; charset={label}"),
        (markup(lines, head=f"<meta charset={label}>").encode(label), "text/html"),
        (markup(lines).encode("utf-16"), ""),
        (markup(lines).encode("ascii", "xmlcharrefreplace"), ""),
    ]
    assert {read(*page, selector).text_hash for page in pages} == {
        read(markup(lines), HTML, selector).text_hash
    }


WRITERS = [
    lambda lines: (markup(lines), HTML),
    lambda lines: (json.dumps({"lines": lines}), JSON),
    lambda lines: ("<r>" + "".join(f"<l>{' '.join(line)}</l>" for line in lines) + "</r>", XML),
    lambda lines: ("\n".join(map(",".join, lines)), "text/csv"),
]


@settings(max_examples=200)
@given(paragraphs, words, st.sampled_from(WRITERS), st.data())
def test_changing_a_visible_word_always_changes_the_hash(lines, word, write, data):
    before = read(*write(lines)).text_hash
    line = data.draw(st.sampled_from(lines))
    index = data.draw(st.integers(0, len(line) - 1))
    line[index] = word if word != line[index] else word * 2
    assert read(*write(lines)).text_hash != before


values = st.recursive(
    st.none() | st.integers() | words,
    lambda inner: st.lists(inner) | st.dictionaries(words, inner),
    max_leaves=10,
)


@given(values)
def test_json_keeps_its_value_whatever_its_layout(value):
    text = read(json.dumps([value]), JSON).text
    assert text == read(json.dumps([value], sort_keys=True, indent=3, ensure_ascii=False), JSON).text
    assert json.loads(text) == [value]


@given(st.text() | st.text("e \n\u0301\u200b\u200c\u200dم"))
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)

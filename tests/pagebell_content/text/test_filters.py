import pickle

import pytest

from pagebell_content import limits
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.definition import Definition
from tests.pagebell_content.text.pages import JSON, TEXT, definition, failure_of, text_of

LIST = "Pear 3 €\nApple 12 €\nUpdated 5 min ago\npear 3 €"


@pytest.mark.parametrize(
    ("source", "fields", "text"),
    [
        (LIST, {"ignore": [r"Updated \d+ min ago", " €$"]}, "Pear 3\nApple 12\npear 3"),
        (LIST, {"keepLines": ["^Pear", "12"]}, "Pear 3 €\nApple 12 €"),
        (LIST, {"keepLines": "€", "dropLines": "(?i)pear"}, "Apple 12 €"),
        (LIST, {"keepLines": "Plum"}, ""),
        (LIST, {"extract": r"\d+ €"}, "3 €\n12 €\n3 €"),
        (LIST, {"extract": r"(\w+) (\d+) €", "sortLines": True}, "Apple 12\nPear 3\npear 3"),
        (LIST, {"keepLines": "PEAR", "ignoreCase": True, "uniqueLines": True}, "pear 3 €"),
        ("a=1", {"replace": {"pattern": r"(\w)=(\d)(x)?", "with": r"\2\3\n\1\\"}}, "1\na\\"),
        ("a 1 b", {"ignore": "1", "replace": [{"pattern": "a b", "with": "c"}], "keepLines": "c"}, "c"),
        ("ab", {"replace": {"pattern": "x*", "with": "-"}}, "-a-b-"),
        ("é€", {"replace": {"pattern": "x*", "with": "-"}}, "-é-€-"),
        ("café, हिन्दी", {"extract": r"\w+"}, "café\nहिन्दी"),
        ("é-ü", {"extract": r"[\w-]+"}, "é-ü"),
        ("é, ü", {"ignore": r"\W"}, "éü"),
        ("é, ü", {"ignore": r"[\W_]"}, "éü"),
        ("１２円", {"ignore": r"\d"}, "円"),
        ("кот котёл été", {"ignore": [r"\bкот\b", r"\bété\b"]}, "котёл"),
        ("a招聘", {"ignore": r"[\u4e00-\u9fff]"}, "a"),
        (r"é\w", {"ignore": r"\\w"}, "é"),
        ("é" * 900, {"ignore": r"\w{899}"}, "é"),
        ("a" * 5000 + "!", {"keepLines": "(a+)+$"}, ""),
        ("é" * 5000 + "!", {"keepLines": r"(\w+\s?)+$"}, ""),
    ],
    ids=range(22),
)
def test_filters(source, fields, text):
    assert text_of(source, TEXT, **fields) == text


def test_filters_leave_json_its_indentation():
    assert text_of('{"at": 5, "n": 1}', JSON, ignore=r'"at": \d,') == '{\n  "n": 1\n}'


def test_a_pattern_that_backtracks_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "EXPRESSION_SECONDS", 0.05)
    assert failure_of("é" * 3000 + "!x", TEXT, ignore=r"\b\w*\w*\w*\w*\w*[xy]") == "too_complex"


def test_a_replacement_cannot_multiply_the_text(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_LENGTH", 1000)
    assert failure_of("a" * 10, TEXT, replace=[{"pattern": ".+", "with": r"\0" * 10}] * 9) == "too_large"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"cssSelector": "div["}, "cssSelector: .* not a CSS selector; write it like"),
        ({"cssSelector": ["p", "//p["]}, "cssSelector: .* not an XPath; write it like"),
        ({"cssSelector": "xpath:"}, "cssSelector: .* not an XPath"),
        ({"cssSelector": "//a[document('x')]"}, r"cssSelector: .* calls document\(\)"),
        ({"cssSelector": "p" * 3000}, "cssSelector: .* shorten it"),
        ({"remove": "$.a[?"}, "remove: .* not a JSONPath; write it like"),
        ({"keepLines": "(?<=a)b"}, "keepLines: .* RE2 syntax"),
        ({"dropLines": [""]}, "dropLines: .* empty; remove it"),
        ({"replace": ["a"]}, "replace: .* write it like"),
        ({"replace": {"pattern": "a", "with": r"\1"}}, "replace: .* no group 1; put parentheses"),
        ({"output": "pdf"}, "output: .*'text', 'links' or 'source'"),
    ],
)
def test_a_bad_field_is_refused_with_its_fix(fields, message):
    with pytest.raises(InvalidInputError, match=message):
        definition(**fields)


def test_only_the_watched_part_makes_a_new_source():
    parts = [{}, {"cssSelector": "p"}, {"cssSelector": ["p", "b"]}, {"cssSelector": "p", "output": "source"}]
    assert len({definition(**fields).source for fields in parts}) == len(parts)
    assert (
        definition(cssSelector=["p"], sortLines=True, allowMissing=True).source
        == definition(**parts[1]).source
    )


def test_rules_survive_the_bus_and_a_process_boundary():
    rules = definition(cssSelector=["p", "//b"], replace={"pattern": "a", "with": "b"}, output="links")
    assert rules.selector == "p"
    assert Definition.unpack(rules.pack()) == pickle.loads(pickle.dumps(rules)) == rules

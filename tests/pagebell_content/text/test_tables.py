"""The tables of filters and formats reach all that depends on them, and the manual lists each entry."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic.alias_generators import to_camel

from pagebell_content.filters import FILTERS, FilterOptions, without_filters
from pagebell_content.formats.readers import FORMATS, sniff
from pagebell_content.page import Page
from pagebell_content.selectors.options import SelectorOptions
from pagebell_core.task.browser import BrowserFields
from pagebell_core.task.definition import Definition
from pagebell_core.task.extraction import ExtractionFields
from pagebell_core.task.model import WatchTask
from pagebell_core.task.request import RequestFields
from tests.docs.manual import ROOT
from tests.pagebell_content.text.office import docx, paragraph, xlsx
from tests.pagebell_content.text.pages import URL, definition, text_of
from tests.pagebell_content.text.pdf import pdf

MANUAL = (ROOT / "docs" / "selectors.md").read_text(encoding="utf-8")
SAMPLE_VALUES = {"patterns": [r"\bB"], "replacements": [{"pattern": r"\bB", "with": "c"}], "switch": True}
SAMPLE_PAGES = {
    "pdf": ("PDF", pdf("word"), "word"),
    "word": ("Word", docx(paragraph("word")), "word"),
    "excel": ("Excel", xlsx(["word"]), "word"),
    "binary": ("other binaries", b"\0\1\2", "Binary file"),
    "blank": (None, b"\xef\xbb\xbf", None),
    "json": ("JSON", b'{"a": "word"}', "word"),
    "html": ("HTML", b"<p>word</p>", "word"),
    "xml": ("other XML", b"<note>word</note>", "word"),
    "text": ("CSV, plain text", b"word", "word"),
}


def first_cells(heading):
    table = MANUAL.partition(f"\n## {heading}\n")[2].partition("\n#")[0]
    return re.findall(r"^\| `?([^|`]+)`? \|", table, re.MULTILINE)[2:]


def test_the_manual_lists_the_filters_in_the_order_in_which_they_run():
    assert first_cells("Filters") == [to_camel(each.field) for each in FILTERS]


def test_every_field_of_the_table_is_a_filter():
    own = FilterOptions.__struct_fields__[len(SelectorOptions.__struct_fields__) :]
    assert own == tuple(each.field for each in FILTERS)


@pytest.mark.parametrize("each", FILTERS, ids=lambda each: each.field)
def test_a_filter_reaches_the_definition_and_changes_the_text(each):
    field = {to_camel(each.field): SAMPLE_VALUES[each.value]}
    assert without_filters(definition(**field)) == definition() != definition(**field)
    assert each.patterns(definition(**field)) == (() if each.value == "switch" else (r"\bB",))
    page = "<p>b a<p>B a<p>b a<p>a"
    assert text_of(page, **field) != text_of(page)


@pytest.mark.parametrize("each", FORMATS, ids=lambda each: each.name)
def test_a_format_is_recognised_read_and_in_the_manual(each):
    listed_as, body, word = SAMPLE_PAGES[each.name]
    assert sniff(Page(body=body)) is each
    if listed_as:
        assert word in text_of(body, "")
        assert any(cell.startswith(listed_as) for cell in first_cells("Formats"))


@pytest.mark.parametrize("part", [RequestFields, BrowserFields, ExtractionFields])
def test_a_new_field_of_a_part_cannot_be_left_out_of_the_definition(part, monkeypatch):
    task = WatchTask.model_validate({"_id": 1, "pageURL": URL})
    monkeypatch.setitem(part.__pydantic_fields__, "novelty", None)
    task.__dict__["novelty"] = 1
    with pytest.raises(TypeError, match="novelty"):
        assert isinstance(task.definition, Definition)


def test_a_list_keeps_its_items_before_it_extracts_from_them():
    jobs = "<ul><li>Python, 70k</li><li>Cook, 30k</li><li><p>Python lead<p>90k</li></ul>"
    assert text_of(jobs, items="li", keepLines="Python", extract=r"\d+k") == "70k\n90k"
    assert text_of(jobs, items="li", dropLines="Python", extract=r"\d+k") == "30k"


WORDS = st.sampled_from(["Python", "python", "Cook", "70k", "30k", "remote"])
PATTERNS = st.lists(st.sampled_from(["Python", r"\d+k", "^Cook", "remote$"]), min_size=1, max_size=2)
VALUES = {
    "patterns": PATTERNS,
    "replacements": st.lists(st.fixed_dictionaries({"pattern": WORDS, "with": WORDS}), max_size=2),
    "switch": st.booleans(),
}


@given(
    st.lists(st.lists(WORDS, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=6),
    st.fixed_dictionaries({}, optional={to_camel(each.field): VALUES[each.value] for each in FILTERS}),
)
def test_a_list_of_one_line_items_is_filtered_like_a_text_of_those_lines(lines, filters):
    page = "<ul>" + "".join(f"<li>{line}</li>" for line in lines) + "</ul>"
    as_list = text_of(page, selector="ul", items="li", **filters).replace(" · ", "\n").split("\n")
    as_text = text_of(page, selector="ul", **filters).split("\n")
    # An item keeps its own extracts together, so a list may repeat one where a text has it once.
    same = set if filters.get("extract") and filters.get("uniqueLines") else sorted
    assert same(as_list) == same(as_text)

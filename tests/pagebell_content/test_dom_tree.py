"""A parsed page is freed as soon as it is dropped, since the collector does not see the parser's memory."""

import gc

from pagebell_content.dom.tree import Element
from pagebell_content.extract import extract
from pagebell_content.focus.judgement import judge_change
from pagebell_content.options import Corrections, ExtractOptions
from pagebell_content.page import PageVersion
from tests.pagebell_content.focus.pages import site_page
from tests.pagebell_content.repair.trials import page_of


def test_judging_a_change_leaves_no_element_to_the_collector():
    pages = [page_of(site_page(footer=footer)) for footer in ("Spring", "Autumn")]
    versions = [PageVersion(page, extract(page, ExtractOptions()).text) for page in pages]

    def elements():
        return sum(isinstance(each, Element) for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = elements()
        assert judge_change(*versions, ExtractOptions(), Corrections()).why_minor
        assert elements() == before
    finally:
        gc.enable()

"""Reading pages in tests, and building the formats that cannot be typed."""

import pytest

from pagebell_content.extract import extract
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.task.model import parse_task

URL = "https://example.com/shop/list"
HTML = "text/html; charset=utf-8"
JSON = "application/json"
XML = "application/xml"
TEXT = "text/plain"


def definition(**fields):
    return parse_task({"_id": 1, "pageURL": URL, **fields}, "UTC").definition


def read(body, content_type=HTML, selector=None, status=200, **fields):
    body = body.encode() if isinstance(body, str) else body
    page = Page(body=body, content_type=content_type, url=URL, status=status)
    return extract(page, definition(cssSelector=selector, **fields))


def text_of(*arguments, **fields):
    return read(*arguments, **fields).text


def failure_of(*arguments, **fields):
    with pytest.raises(CheckError) as caught:
        read(*arguments, **fields)
    return caught.value.kind

import pytest

from pagebell_content.formats.static_page import is_static
from pagebell_content.page import Page


@pytest.mark.parametrize(
    ("markup", "static"),
    [
        ("<p>Once upon a time, a description = a script", True),
        ('<script id="a" type="application/ld+json">{}</script>', True),
        ("<script type=application/json>{}</script>", True),
        ("<SCRIPT>x</SCRIPT>", False),
        ("<script type=module src=a.js></script>", False),
        ('<script data-type="application/json">x</script>', False),
        ("<body\nonLoad = x>", False),
        ("<iframe src=a></iframe>", False),
        ("<frameset><frame src=a>", False),
        ('<meta http-equiv="Refresh" content="0; url=b">', False),
        ("<template shadowrootmode=open>", False),
    ],
)
@pytest.mark.parametrize(("content_type", "codec"), [("text/html", "utf-8"), ("", "utf-16")])
def test_html_is_static_unless_something_can_run(markup, static, content_type, codec):
    assert is_static(Page(body=markup.encode(codec), content_type=content_type)) is static


@pytest.mark.parametrize(
    "content_type", ["application/json", "text/plain", "application/rss+xml", "text/xml"]
)
def test_other_formats_are_static_whatever_they_quote(content_type):
    body = b'<?xml version="1.0"?><?xml-stylesheet href="a.xsl"?><rss><![CDATA[<iframe src=a>]]></rss>'
    assert is_static(Page(body=body, content_type=content_type))

"""A chain of filters as a task's fields, which run in a fixed order: select, read as text, edit lines."""

import re

from pagebell.importers.foreign.draft import Draft
from pagebell.importers.urlwatch.chain import Filter
from pagebell.importers.urlwatch.lines import LINE_FILTERS, carry_line_filters
from pagebell.importers.urlwatch.selection import SELECTING, carry_selection

_FORMATTERS = ("format-json", "jsontoyaml", "pretty-xml", "format-xml", "pdf2text", "pypdf")
"""Pagebell reads each of these formats as lines of text by itself."""
_READING = ("html2text", *_FORMATTERS)
_RESPELLING = ("sha1sum", "sha256sum", "hexdump", "ascii85", "base64", "reverse")
"""At the end of a chain, these change whenever what they are given does."""
_SHELL = ("shellpipe", "execute")
_MARKDOWN = re.compile(r"\\[*\[\]|]|\\\(http|#|__")
_XML_TAG = re.compile("</?[a-zA-Z]")


def carry_filters(chain: list[Filter], draft: Draft, is_webchanges: bool) -> None:
    chain = [each for index, each in enumerate(chain) if _counts(each, index == len(chain) - 1, draft)]
    selecting = [each for each in chain if each.name in SELECTING]
    editing = [each for each in chain if each.name in LINE_FILTERS]
    _require_order(chain, draft)
    carry_selection(selecting, draft)
    carry_line_filters(editing, draft)
    patterns = " ".join(each.subject or each.options.text("re") for each in editing)
    if output := _output(chain, patterns, draft, is_webchanges):
        draft.fields["output"] = output


def _counts(each: Filter, is_last: bool, draft: Draft) -> bool:
    """Whether it has a part in the task. The others are reported, unless Pagebell does the same anyway."""
    name = each.name
    if name in ("strip", "striplines") and not each.subject.strip():
        return False
    if name in (*SELECTING, *_READING, *LINE_FILTERS):
        return True
    if name in _SHELL:
        draft.lose(f"the filter {name} runs a command, which Pagebell never does; try replace or extract")
    elif (name in _RESPELLING and is_last) or name == "absolute_links":
        draft.note(f"the filter {name} is left out; it changed how the text looks, not when it changes")
    elif name == "beautify":
        draft.note("the filter beautify is left out, so lines may break elsewhere; look at the first text")
    else:
        draft.lose(f"the filter {name} has no counterpart; see what is left with `pagebell check`")
    return False


def _require_order(chain: list[Filter], draft: Draft) -> None:
    stages = (SELECTING, ("html2text",), LINE_FILTERS)
    latest: tuple[int, str] = (0, "")
    for each in chain:
        stage = next((number for number, names in enumerate(stages) if each.name in names), None)
        if stage is None:  # Formatting changes nothing for a selector, but it does for a pattern.
            stage = min(latest[0], 1)
        if stage < latest[0]:
            draft.lose(
                f"{each.name} ran after {latest[1]}, and in Pagebell it runs before; rewrite one of them"
            )
        elif stage > latest[0]:
            latest = (stage, each.name)


def _output(chain: list[Filter], patterns: str, draft: Draft, is_webchanges: bool) -> str | None:
    """Without a filter that makes text of it, a job watches the markup itself."""
    names = {each.name for each in chain}
    for each in chain:
        if each.name in ("pdf2text", "pypdf") and each.subject:
            draft.lose("Pagebell cannot open a PDF that needs a password")
    if converter := next((each for each in chain if each.name == "html2text"), None):
        method = converter.subject or ("html2text" if is_webchanges else "re")
        if method not in ("html2text", "pyhtml2text"):
            return None
        if _MARKDOWN.search(patterns):
            draft.lose("its patterns were written for Markdown, and Pagebell's text has none; rewrite them")
        return None if converter.options.flag("ignore_links") else "links"
    if "jsontoyaml" in names and patterns:
        draft.lose("its patterns were written for YAML, and Pagebell shows JSON; rewrite them")
    if names & {"pretty-xml", "format-xml"} and _XML_TAG.search(patterns):
        draft.lose("its patterns look for XML tags, and Pagebell's text has none; select with XPath instead")
    return None if names & {"jq", *_FORMATTERS} else "source"

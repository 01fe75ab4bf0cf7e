"""A chain of filters as a task's fields, which run in a fixed order: select, read as text, edit lines."""

import re

from pagebell.importers.monitors.task_builder import TaskBuilder
from pagebell.importers.monitors.urlwatch.chain import JobFilter
from pagebell.importers.monitors.urlwatch.lines import LINE_FILTERS, carry_line_filters
from pagebell.importers.monitors.urlwatch.selection import SELECTING, carry_selection

_FORMATTERS = ("format-json", "jsontoyaml", "pretty-xml", "format-xml", "pdf2text", "pypdf")
"""Pagebell reads each of these formats as lines of text by itself."""
_READING = ("html2text", *_FORMATTERS)
_RESPELLING = ("sha1sum", "sha256sum", "hexdump", "ascii85", "base64", "reverse")
"""At the end of a chain, these change whenever what they are given does."""
_SHELL = ("shellpipe", "execute")
_MARKDOWN = re.compile(r"\\[*\[\]|]|\\\(http|#|__")
_XML_TAG = re.compile("</?[a-zA-Z]")


def carry_filters(chain: list[JobFilter], draft: TaskBuilder, is_webchanges: bool) -> None:
    chain = [each for index, each in enumerate(chain) if _counts(each, index == len(chain) - 1, draft)]
    selecting = [each for each in chain if each.name in SELECTING]
    editing = [each for each in chain if each.name in LINE_FILTERS]
    _require_order(chain, draft)
    carry_selection(selecting, draft)
    carry_line_filters(editing, draft)
    patterns = " ".join(each.subject or each.options.text("re") for each in editing)
    if output := _output(chain, patterns, draft, is_webchanges):
        draft.fields["output"] = output
    for each in (*selecting, *editing):
        each.options.skip("method", "namespaces")
        for key in each.options.unread():
            draft.lose(f"the option {key[:100]!r} of {each.name} did not carry over; look at the first text")


def _counts(each: JobFilter, is_last: bool, draft: TaskBuilder) -> bool:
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


def _require_order(chain: list[JobFilter], draft: TaskBuilder) -> None:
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


def _output(chain: list[JobFilter], patterns: str, draft: TaskBuilder, is_webchanges: bool) -> str | None:
    """Without a filter that makes text of it, a job watches the markup itself."""
    names = {each.name for each in chain}
    for each in chain:
        if each.name in ("pdf2text", "pypdf") and each.subject:
            draft.lose("Pagebell cannot open a PDF that needs a password")
    if converter := next((each for each in chain if each.name == "html2text"), None):
        return _converted(converter, patterns, draft, is_webchanges)
    if "jq" in names and "format-json" not in names and patterns:
        draft.lose("its patterns expect jq's lines, and Pagebell gives each member its own; review them")
    if "jsontoyaml" in names and patterns:
        draft.lose("its patterns were written for YAML, and Pagebell shows JSON; rewrite them")
    if names & {"pretty-xml", "format-xml"} and _XML_TAG.search(patterns):
        draft.lose("its patterns look for XML tags, and Pagebell's text has none; select with XPath instead")
    return None if names & {"jq", *_FORMATTERS} else "source"


def _converted(converter: JobFilter, patterns: str, draft: TaskBuilder, is_webchanges: bool) -> str | None:
    """One method of `html2text` writes Markdown, in which a link's address is part of the text."""
    is_markdown = converter.subject in ("html2text", "pyhtml2text") or (
        is_webchanges and not converter.subject
    )
    has_links = not converter.options.flag("ignore_links") and is_markdown
    if any(converter.options.unread()):
        draft.note("the options of html2text are left out; look at the first text")
    if is_markdown and _MARKDOWN.search(patterns):
        draft.lose("its patterns were written for Markdown, and Pagebell's text has none; rewrite them")
    return "links" if has_links else None

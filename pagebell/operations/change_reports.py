"""Write changes with their diffs as JSON, plain text or Markdown."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.history.inbox import InboxEntry
from pagebell.operations.history.rows import LoadedChange, load_change
from pagebell.operations.json_output import public_row
from pagebell_content.diff.compare import DiffSpan
from pagebell_content.summary.passages import arrange
from pagebell_content.summary.text import passage_excerpt
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.page_keys import site_key_of
from pagebell_core.records.listing_keys import url_of
from pagebell_core.task.documents import Fields, TaskDocument

MAX_LINES = 200
MAX_SPAN = 2000
MATCH_WORDS = {"added": "the words came", "removed": "the words went", "both": "the words' line was edited"}
_MARKDOWN = re.compile(r"[\\`*_\[\]<>&#|~!]")


class DiffLine(Struct, frozen=True):
    kind: str
    sign: str
    spans: Sequence[DiffSpan]

    @property
    def text(self) -> str:
        return f"{self.sign} {''.join(span.text for span in self.spans)}"


def diff_listing(change: LoadedChange, max_lines: int, max_span: int) -> tuple[list[DiffLine], str]:
    """Return the lines that a person reads of a change, and a remark on those that did not fit, or ""."""
    if (summary := change.change_summary) and summary.points:
        lines = [
            DiffLine(each.kind, each.sign, [DiffSpan("same", each.text + f"  {each.link}" * bool(each.link))])
            for each in summary.points[:max_lines]
        ]
        omitted, noun = summary.omitted + len(summary.points) - len(lines), "more change"
    else:
        shown = passage_excerpt(arrange(change.diff, change.row.outline), max_lines, max_span)
        lines = [DiffLine(each.kind, each.sign, each.spans) for each in shown.lines]
        omitted, noun = shown.omitted, "more changed line"
    return lines, f"… and {counted(omitted, noun)}" if omitted else ""


def task_reference(document: TaskDocument) -> Fields:
    extra, site = document.fields.get("extra"), site_key_of(document.key)
    alias = str((isinstance(extra, dict) and extra.get("alias")) or "")
    return {
        "id": id_text(document.key),
        "alias": alias,
        "pageURL": url_of(document),
        "siteId": site and id_text(site),
    }


class ChangeReport(Struct, frozen=True):
    """A change with its texts, which are empty if they are not kept. Its methods may take a while."""

    entry: InboxEntry
    change: LoadedChange

    def public(self) -> Fields:
        entry, diff, summary = self.entry, self.change.diff, self.change.change_summary
        return {
            **public_row(entry.row),
            "task": task_reference(entry.document),
            "diff": {"added": diff.added, "removed": diff.removed},
            "details": summary and summary.details,
            "match": entry.match and entry.match.side,
        }

    def heading(self, format_time: Callable[[int], str]) -> str:
        entry = self.entry
        names = dict.fromkeys([format_time(entry.row.finish_time), entry.title or entry.name, entry.url])
        return "  ".join(" ".join(name.split()) for name in names)

    @property
    def remark(self) -> str:
        match = self.entry.match
        return " ".join(self.entry.row.reason.split()) + (f"; {MATCH_WORDS[match.side]}" if match else "")

    def listing(self, max_lines: int = MAX_LINES, max_span: int = MAX_SPAN) -> tuple[list[DiffLine], str]:
        """List the diff, or of one that does not fit the lines that a search has found."""
        lines, rest = diff_listing(self.change, max_lines, max_span)
        if not ((match := self.entry.match) and match.excerpt and (rest or match.with_pages)):
            return lines, rest
        excerpt = LoadedChange(replace(self.entry.row, outline=None), *match.excerpt)
        found = diff_listing(excerpt, max_lines, max_span)[0]
        if rest:
            return found, "… and more changed lines, without the words"
        shown = {line.text for line in lines}
        return [*lines, *(line for line in found if line.text not in shown)], ""

    def as_text(self, format_time: Callable[[int], str]) -> str:
        lines, rest = self.listing()
        parts = [self.heading(format_time), self.remark, *(line.text for line in lines), rest]
        return "\n".join(filter(None, parts)) + "\n\n"

    def as_markdown(self, format_time: Callable[[int], str]) -> str:
        entry, (lines, rest) = self.entry, self.listing()
        name = _escaped(entry.name)
        if entry.url.lower().startswith(("http://", "https://")):
            name = f"[{name}]({quote(entry.url, safe=':/?#@&=+,;%~', errors='replace')})"
        diff = "\n".join(line.text for line in lines)
        # A page's own backticks must not close the block.
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", diff))])
        about = f"{format_time(entry.row.finish_time)}: {_escaped(self.remark)}"
        parts = [f"## {name}", about, diff and f"{fence}diff\n{diff}\n{fence}", rest]
        return "\n\n".join(filter(None, parts)) + "\n\n"


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


async def load_report(context: Context, entry: InboxEntry) -> ChangeReport:
    with suppress(InvalidInputError):
        return ChangeReport(entry, await load_change(context, entry.row))
    return ChangeReport(entry, LoadedChange(entry.row, "", ""))

"""A job's list of filters, in any of the ways that it can be written."""

from msgspec import Struct

from pagebell.importers.monitors.options import MonitorOptions
from pagebell.importers.monitors.patterns import literal, translated
from pagebell_core.errors import InvalidInputError

MAX_FILTERS = 100
_KEEPING = ("grep", "keep_lines_containing")
_DROPPING = ("grepi", "delete_lines_containing")
_UNNAMED_OPTION = {
    "css": "selector", "xpath": "path", "element-by-id": "id", "element-by-class": "class",
    "element-by-style": "style", "element-by-tag": "tag", "html2text": "method", "jq": "query",
    "grep": "re", "grepi": "re", "keep_lines_containing": "text", "delete_lines_containing": "text",
    "re.sub": "pattern", "re.findall": "pattern", "strip": "chars", "sort": "separator",
    "reverse": "separator", "remove-duplicate-lines": "separator", "remove_repeated": "separator",
    "pdf2text": "password", "pypdf": "password",
}  # fmt: skip


class JobFilter(Struct, frozen=True):
    name: str
    options: MonitorOptions

    @property
    def subject(self) -> str:
        """The option that may be written without its name."""
        return self.options.text(_UNNAMED_OPTION.get(self.name, "value"))

    @property
    def picks_lines(self) -> bool:
        return self.name in _KEEPING + _DROPPING

    @property
    def keeps(self) -> bool:
        return self.name in _KEEPING

    def line_pattern(self) -> str:
        text = self.options.text("text")
        return literal(text) if text else translated(self.options.text("re"), by_line=True)


def read_chain(job: MonitorOptions, key: str) -> list[JobFilter]:
    """webchanges also spells the key in the plural. Raises InvalidInputError."""
    written = job.raw(f"{key}s") or job.raw(key) or []
    if isinstance(written, str):  # The old form: `css:body,html2text:re,strip`.
        pairs = (part.partition(":") for part in written.split(","))
        written = [{name.strip(): value or None} for name, _, value in pairs]
    items = written if isinstance(written, list) else [written]
    if len(items) > MAX_FILTERS:
        raise InvalidInputError(f"{key} has more than {MAX_FILTERS} entries")
    return [_filter(item, key) for item in items]


def _filter(item: object, key: str) -> JobFilter:
    if isinstance(item, str):
        item = {item: None}
    if not isinstance(item, dict) or len(item) != 1:
        raise InvalidInputError(f"each entry of {key} names one filter; check the indentation of its options")
    [(name, value)] = item.items()
    options = value if isinstance(value, dict | None) else {_UNNAMED_OPTION.get(name, "value"): value}
    return JobFilter(name[:100], MonitorOptions(options, name[:100]))

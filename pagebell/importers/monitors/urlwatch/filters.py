"""Convert a job's chain of filters to a task's fields, which run in a fixed order.

Pagebell selects and reads as text. Then it replaces, keeps and drops lines, extracts, removes repeats and
sorts. Only `replace` runs in its own order, so a line filter that comes too early becomes a replacement.
"""

import json
import re

from msgspec import Struct

from pagebell.importers.monitors.expressions import (
    from_jq,
    group_names,
    literal,
    require_portable,
    translated,
    with_groups,
    with_tbody,
    within_a_line,
)
from pagebell.importers.monitors.options import MonitorOptions
from pagebell.importers.monitors.task_builder import TaskBuilder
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
    def argument(self) -> str:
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
    """Read a list of filters in any of its forms, also under webchanges' plural key."""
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


_FORMATTERS = ("format-json", "jsontoyaml", "pretty-xml", "format-xml", "pdf2text", "pypdf")
"""Pagebell reads each of these formats as lines of text by itself."""
_READING = ("html2text", *_FORMATTERS)
_ENCODING = ("sha1sum", "sha256sum", "hexdump", "ascii85", "base64", "reverse")
"""At the end of a chain, these change whenever what they are given does."""
_SHELL = ("shellpipe", "execute")
_MARKDOWN = re.compile(r"\\[*\[\]|]|\\\(http|#|__")
_XML_TAG = re.compile("</?[a-zA-Z]")


def convert_filters(chain: list[JobFilter], task: TaskBuilder, is_webchanges: bool) -> None:
    chain = [each for index, each in enumerate(chain) if _is_converted(each, chain[index + 1 :], task)]
    selecting = [each for each in chain if each.name in _SELECTING]
    editing = [each for each in chain if each.name in _LINE_FILTERS]
    _require_order(chain, task)
    _convert_selection(selecting, task)
    _convert_line_filters(editing, task)
    patterns = " ".join(each.argument or each.options.text("re") for each in editing)
    if output := _output(chain, patterns, task, is_webchanges):
        task.fields["output"] = output
    if not any(each.name in ("jq", "format-json") for each in chain):  # JSON keeps its indentation.
        searching = [each for each in editing if each.picks_lines or each.name.startswith("re.")]
        require_portable(task, list(map(_searched, searching)), output == "source")
    for each in (*selecting, *editing):
        each.options.skip("method", "namespaces")
        for key in each.options.unread():
            task.pause(f"the option {key[:100]!r} of {each.name} did not carry over; look at the first text")


def _searched(each: JobFilter) -> str:
    text = each.options.text("text")
    return literal(text) if text else each.options.text("re") or each.argument


def _is_converted(each: JobFilter, later: list[JobFilter], task: TaskBuilder) -> bool:
    """Tell whether the filter is converted. Report any other, unless Pagebell does the same anyway."""
    name = each.name
    if name in ("strip", "striplines") and not each.argument.strip():
        return False
    if name in (*_SELECTING, *_READING, *_LINE_FILTERS):
        return True
    if name in _SHELL:
        task.pause(f"the filter {name} runs a command, which Pagebell never does; try replace or extract")
    elif (name in _ENCODING and not later) or name == "absolute_links":
        task.note(f"the filter {name} is left out; it changed how the text looks, not when it changes")
    elif name == "beautify" and later and (later[0].picks_lines or later[0].name.startswith("re.")):
        task.pause("its patterns expect the lines that beautify makes, which is left out; rewrite them")
    elif name == "beautify":
        task.note("the filter beautify is left out, so lines may break elsewhere; look at the first text")
    else:
        task.pause(f"the filter {name} has no counterpart; see what is left with `pagebell check`")
    return False


def _require_order(chain: list[JobFilter], task: TaskBuilder) -> None:
    stages = (_SELECTING, ("html2text",), _LINE_FILTERS)
    latest: tuple[int, str] = (0, "")
    for each in chain:
        stage = next((number for number, names in enumerate(stages) if each.name in names), None)
        if stage is None:  # Formatting changes nothing for a selector, but it does for a pattern.
            stage = min(latest[0], 1)
        if stage < latest[0]:
            task.pause(
                f"{each.name} ran after {latest[1]}, and in Pagebell it runs before; rewrite one of them"
            )
        elif stage > latest[0]:
            latest = (stage, each.name)


def _output(chain: list[JobFilter], patterns: str, task: TaskBuilder, is_webchanges: bool) -> str | None:
    """Choose `output`. Without a filter that makes text of it, a job watches the markup itself."""
    names = {each.name for each in chain}
    for each in chain:
        if each.name in ("pdf2text", "pypdf") and each.argument:
            task.pause("Pagebell cannot open a PDF that needs a password")
    if converter := next((each for each in chain if each.name == "html2text"), None):
        return _html2text_output(converter, patterns, task, is_webchanges)
    if "jq" in names and "format-json" not in names and patterns:
        task.pause("its patterns expect jq's lines, and Pagebell gives each member its own; review them")
    if "jsontoyaml" in names and patterns:
        task.pause("its patterns were written for YAML, and Pagebell shows JSON; rewrite them")
    if names & {"pretty-xml", "format-xml"} and _XML_TAG.search(patterns):
        task.pause("its patterns look for XML tags, and Pagebell's text has none; select with XPath instead")
    return None if names & {"jq", *_FORMATTERS} else "source"


def _html2text_output(
    converter: JobFilter, patterns: str, task: TaskBuilder, is_webchanges: bool
) -> str | None:
    """Choose `output` for `html2text`. One method writes Markdown, whose text includes links' addresses."""
    method = converter.argument or ("html2text" if is_webchanges else "")
    is_markdown = method in ("html2text", "pyhtml2text")
    has_links = not converter.options.flag("ignore_links") and is_markdown
    if any(converter.options.unread()):
        task.note("the options of html2text are left out; look at the first text")
    if is_markdown and _MARKDOWN.search(patterns):
        task.pause("its patterns were written for Markdown, and Pagebell's text has none; rewrite them")
    return "links" if has_links else None


_ATTRIBUTES = {"element-by-id": "id", "element-by-class": "class", "element-by-style": "style"}
_SELECTING = ("css", "xpath", "jq", "element-by-tag", *_ATTRIBUTES)
_MAX_CHAINED = 5
_PREFIXED = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.-])(?P<prefix>[\w.-]+|\*):(?P<name>[^\W\d][\w.-]*|\*)""")


def _convert_selection(filters: list[JobFilter], task: TaskBuilder) -> None:
    if not (filters and (selector := _chained(filters, task))):
        return
    for each in filters:
        if excluded := each.options.text("exclude"):
            task.add("remove", [_as_selector(each, excluded, task)], "exclude")
        if each.options.flag("sort"):
            task.fields["sortLines"] = True
            task.note("its lines are sorted, where the job sorted whole elements")
        if each is not filters[-1] and _slice(each):
            task.pause("skip and maxitems carry over only on the last selector; write one XPath")
    if bounds := _slice(filters[-1]):
        selector = _sliced(selector, bounds, task)
    # In urlwatch a selector without a match gives an empty text, which is a change and no error.
    if task.set("cssSelector", selector, f"the filter {filters[-1].name}"):
        task.fields["allowMissing"] = True


def _chained(filters: list[JobFilter], task: TaskBuilder) -> str:
    """Join selecting filters into one selector. Each searches the elements before it, and within them."""
    if all(each.name == "jq" for each in filters):
        return from_jq(" | ".join(each.argument for each in filters), task)
    selectors = [_selector(each, task) for each in filters if each.name != "jq"]
    only_css = not any(each.name == "jq" for each in filters) and not any(
        selector.startswith("xpath:") for selector in selectors
    )
    if len(filters) > (_MAX_CHAINED if only_css else 1):
        task.pause("of its selectors in a row only the first carried over; join them into one cssSelector")
        return selectors[0]
    joined = selectors[0]
    for inner in selectors[1:]:
        joined = f":is({joined}) :is({inner}), :is({joined}):is({inner})"
    return joined


def _selector(each: JobFilter, task: TaskBuilder) -> str:
    if attribute := _ATTRIBUTES.get(each.name):
        if attribute == "id" and re.fullmatch(r"[A-Za-z][\w-]*", each.argument):
            return f"#{each.argument}"
        return f"[{attribute}={json.dumps(each.argument, ensure_ascii=False)}]"
    return _as_selector(each, each.argument, task)


def _as_selector(each: JobFilter, expression: str, task: TaskBuilder) -> str:
    """Make a selector. A prefix stands for the job's namespace, whatever the document calls that."""
    expression, namespaces = expression.strip(), each.options.pairs("namespaces")
    selector = f"xpath:{expression}" if each.name == "xpath" else expression
    if each.options.text("method") != "xml" and not namespaces:
        return with_tbody(selector) if task.fields["engine"] == "http" else selector
    # Pagebell's CSS would take `title` for `media:title` too.
    if (path := expression if each.name == "xpath" else _as_xpath(expression)) is None:
        task.pause(f"{expression[:100]!r} did not carry over with its namespaces; write it as an XPath")
        return selector
    return "xpath:" + _PREFIXED.sub(lambda found: _in_namespace(found, namespaces), path)


def _in_namespace(found: re.Match[str], namespaces: dict[str, str]) -> str:
    prefix, name = found["prefix"], found["name"]
    tests = [] if name == "*" else [f"local-name()='{name}'"]
    if prefix in namespaces:
        uri = f'"{namespaces[prefix]}"' if "'" in namespaces[prefix] else f"'{namespaces[prefix]}'"
        # Pagebell takes elements out of a default namespace, but leaves its declaration.
        tests.append(f"(namespace-uri()={uri} or not(namespace-uri()) and namespace::*[not(name())]={uri})")
    elif prefix != "*":
        return found[0]
    return f"*[{' and '.join(tests) or 'true()'}]"


def _slice(each: JobFilter) -> str:
    """Write `skip` and `maxitems` as an XPath predicate, which is empty for all matches."""
    skip, count = int(each.options.number("skip")), int(each.options.number("maxitems"))
    bounds = [f"position() > {skip}"] * bool(skip) + [f"position() <= {skip + count}"] * bool(count)
    return " and ".join(bounds)


def _sliced(selector: str, bounds: str, task: TaskBuilder) -> str:
    """Apply the predicate without counting excluded elements, as urlwatch does."""
    path, *removed = paths = [_as_xpath(each) for each in (selector, *task.fields.get("remove", ()))]
    if None in paths:
        task.pause("skip and maxitems did not carry over; write an XPath like (//li)[position() <= 3]")
        return selector
    spared = "".join(
        f"[not(ancestor-or-self::node()[count(. | {each}) = count({each})])]" for each in removed
    )
    return f"xpath:({path}){spared}[{bounds}]"


def _as_xpath(selector: str) -> str | None:
    """Convert a selector to an XPath from the root, so that it means the same inside a predicate."""
    from cssselect import GenericTranslator, SelectorError

    if selector.startswith("xpath:"):
        return selector.removeprefix("xpath:") if selector.startswith(("xpath:/", "xpath:(/")) else None
    try:
        return GenericTranslator().css_to_xpath(selector, prefix="//")
    except (SelectorError, RecursionError):
        return None


_REWRITING = ("re.sub", "re.findall", "strip")
_ARRANGING = {"sort": "sortLines", "remove-duplicate-lines": "uniqueLines", "remove_repeated": "uniqueLines"}
_LINE_FILTERS = (*_KEEPING, *_DROPPING, *_REWRITING, *_ARRANGING)
_ESCAPE = re.compile(r"\\(?:g<(\w{1,50})>|([1-9][0-9]?)|(.))", re.DOTALL)


def _convert_line_filters(filters: list[JobFilter], task: TaskBuilder) -> None:
    for index, each in enumerate(filters):
        later = filters[index + 1 :]
        if each.name in _ARRANGING:
            _arrange(each, later, task)
        elif each.picks_lines:
            _pick(each, later, task)
        elif each.name == "re.findall":
            _find(each, later, task)
        elif each.name == "strip":
            _strip(each, task)
        else:
            _substitute(each, task)


def _replace(task: TaskBuilder, each: JobFilter, pattern: str, template: str) -> None:
    task.add("replace", [{"pattern": pattern, "with": template}], f"the filter {each.name}")


def _out_of_order(task: TaskBuilder, each: JobFilter, later: JobFilter) -> None:
    task.pause(
        f"{later.name} ran after {each.name}, and Pagebell cannot keep that order; rewrite one of them"
    )


def _reordered_filter(each: JobFilter, later: list[JobFilter]) -> JobFilter | None:
    """Find a later filter that would run first, or alongside, if this one took its usual field."""
    editing = [other for other in later if other.name not in _ARRANGING]
    if each.name == "re.findall":
        return next(iter(editing), None)
    if editing and editing[-1].name == "re.findall":
        editing.pop()
    # Several patterns in keepLines keep a line that matches any, and two greps one that matches both.
    return next((other for other in editing if not other.picks_lines or (each.keeps and other.keeps)), None)


def _pick(each: JobFilter, later: list[JobFilter], task: TaskBuilder) -> None:
    pattern, reordered = each.line_pattern(), _reordered_filter(each, later)
    if reordered and (bounded := within_a_line(pattern)) is not None:
        line = f"^.*(?:{with_groups(bounded)}).*$"
        _replace(task, each, *((f"({line})|^.+$", r"\1") if each.keeps else (line, "")))
        return
    if reordered:
        _out_of_order(task, each, reordered)
    task.add("keepLines" if each.keeps else "dropLines", [pattern], f"the filter {each.name}")


def _find(each: JobFilter, later: list[JobFilter], task: TaskBuilder) -> None:
    pattern, template = translated(each.argument), each.options.text("repl") or r"\g<0>"
    groups = [_group(found, pattern) for found in _ESCAPE.finditer(template) if not found[3]]
    is_whole = template == r"\g<0>"
    if reordered := _reordered_filter(each, later):
        if is_whole:
            _replace(task, each, f"(?s:.*?)({with_groups(pattern)})|(?s:.+)", r"\1\n")
            return
        _out_of_order(task, each, reordered)
    if not is_whole and (_ESCAPE.sub("", template).strip() or groups != sorted(groups)):
        task.note("re.findall gives its groups in their own order, without the wording of repl")
    task.add("extract", [with_groups(pattern, () if 0 in groups else groups)], "the filter re.findall")


def _substitute(each: JobFilter, task: TaskBuilder) -> None:
    pattern, template = translated(each.argument), each.options.text("repl")

    # Pagebell's \0 is the whole match too, and it has no \t: to it all white space within a line is one.
    def escape(found: re.Match[str]) -> str:
        if (character := found[3]) is None:
            if (number := _group(found, pattern)) > 9:
                task.pause("the repl of re.sub names a group past the ninth, or none; rewrite it in replace")
            return f"\\{min(number, 9)}"
        return " " if character in "trfv" else found[0]

    _replace(task, each, pattern, _ESCAPE.sub(escape, template))


def _group(reference: re.Match[str], pattern: str) -> int:
    """Return the number of a group. A name that the pattern lacks gets a number that it lacks too."""
    name = reference[1] or reference[2]
    if name.isascii() and name.isdigit():
        return int(name)
    return [*group_names(pattern), name].index(name) + 1


def _strip(each: JobFilter, task: TaskBuilder) -> None:
    characters = f"(?:{'|'.join(dict.fromkeys(map(literal, each.argument)))})+"
    start, end = ("^", "$") if each.options.flag("splitlines") else (r"\A", r"\z")
    sides = {"left": start + characters, "right": characters + end}
    _replace(task, each, sides.get(each.options.text("side")) or "|".join(sides.values()), "")


def _arrange(each: JobFilter, later: list[JobFilter], task: TaskBuilder) -> None:
    if each.argument not in ("", "\n"):
        task.pause(f"{each.name} with a separator did not carry over; to watch a list by item, set items")
        return
    task.fields[_ARRANGING[each.name]] = True
    if rewriting := next((other for other in later if other.name in _REWRITING), None):
        _out_of_order(task, each, rewriting)
    if each.options.flag("reverse"):
        task.note("its lines are sorted from A to Z, not in reverse")
    if each.name == "remove_repeated" and each.options.flag("adjacent", default=True):
        task.pause("every repeated line is removed, not only adjacent ones; unset uniqueLines to keep them")
    if each.options.flag("ignore_case"):
        task.note("lines that differ only in letter case are all kept; ignoreCase folds the whole text")

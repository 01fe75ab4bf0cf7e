"""The filters that pick parts of a page."""

import json
import re

from pagebell.importers.monitors.selectors import json_path, with_tbody
from pagebell.importers.monitors.task_builder import TaskBuilder
from pagebell.importers.monitors.urlwatch.chain import JobFilter

_ATTRIBUTES = {"element-by-id": "id", "element-by-class": "class", "element-by-style": "style"}
SELECTING = ("css", "xpath", "jq", "element-by-tag", *_ATTRIBUTES)
_MAX_CHAINED = 5


def carry_selection(filters: list[JobFilter], draft: TaskBuilder) -> None:
    if not filters:
        return
    selector = _chained(filters, draft)
    if selector is None:
        return
    for each in filters:
        if excluded := each.options.text("exclude"):
            draft.add("remove", [_written(each, excluded, draft)], "exclude")
        if each.options.flag("sort"):
            draft.fields["sortLines"] = True
            draft.note("its lines are sorted, where the job sorted whole elements")
        if each is not filters[-1] and _slice(each):
            draft.lose("skip and maxitems carry over only on the last selector; write one XPath")
    if bounds := _slice(filters[-1]):
        selector = _sliced(selector, bounds, draft)
    # There a selector without a match gives an empty text, which is a change and no error.
    if draft.set("cssSelector", selector, f"the filter {filters[-1].name}"):
        draft.fields["allowMissing"] = True


def _chained(filters: list[JobFilter], draft: TaskBuilder) -> str | None:
    """Each filter searches what the one before it picked, that element included."""
    if all(each.name == "jq" for each in filters):
        program = " | ".join(each.subject for each in filters)
        if (path := json_path(program)) is None:
            draft.lose(f"the jq filter {program[:200]!r} does more than pick values; write it as a JSONPath")
        return path and f"json:{path}"
    selectors = [_selector(each, draft) for each in filters if each.name != "jq"]
    if len(filters) > _MAX_CHAINED or (
        len(filters) > 1 and {"xpath", "jq"} & {each.name for each in filters}
    ):
        draft.lose("of its selectors in a row only the first carried over; join them into one cssSelector")
        return selectors[0]
    joined = selectors[0]
    for inner in selectors[1:]:
        joined = f":is({joined}) :is({inner}), :is({joined}):is({inner})"
    return joined


def _selector(each: JobFilter, draft: TaskBuilder) -> str:
    if attribute := _ATTRIBUTES.get(each.name):
        is_plain_id = attribute == "id" and re.fullmatch(r"[A-Za-z][\w-]*", each.subject)
        return (
            f"#{each.subject}"
            if is_plain_id
            else f"[{attribute}={json.dumps(each.subject, ensure_ascii=False)}]"
        )
    return _written(each, each.subject, draft)


def _written(each: JobFilter, expression: str, draft: TaskBuilder) -> str:
    """A job declares prefixes of its own for XML namespaces, which need not be the document's."""
    expression = expression.strip()
    for prefix in each.options.pairs("namespaces"):
        if each.name == "xpath":
            name = rf"(?<![\w'\"-]){re.escape(prefix)}:([A-Za-z_][\w.-]*)"
            expression = re.sub(name, r"*[local-name()='\1']", expression)
        else:
            expression = re.sub(rf"(?<![\w-]){re.escape(prefix)}\|(?!=)", "*|", expression)
    selector = f"xpath:{expression}" if each.name == "xpath" else expression
    is_raw_html = each.options.text("method") != "xml" and draft.fields["engine"] == "http"
    return with_tbody(selector) if is_raw_html else selector


def _slice(each: JobFilter) -> str:
    """As an XPath predicate; empty for all matches."""
    skip, count = int(each.options.number("skip")), int(each.options.number("maxitems"))
    bounds = [f"position() > {skip}"] * bool(skip) + [f"position() <= {skip + count}"] * bool(count)
    return " and ".join(bounds)


def _sliced(selector: str, bounds: str, draft: TaskBuilder) -> str:
    """What is excluded does not count there, whereas Pagebell selects before it removes."""
    path, *removed = paths = [_as_xpath(each) for each in (selector, *draft.fields.get("remove", ()))]
    if None in paths:
        draft.lose("skip and maxitems did not carry over; write an XPath like (//li)[position() <= 3]")
        return selector
    spared = "".join(
        f"[not(ancestor-or-self::node()[count(. | {each}) = count({each})])]" for each in removed
    )
    return f"xpath:({path}){spared}[{bounds}]"


def _as_xpath(selector: str) -> str | None:
    """From the root, so that it means the same inside a predicate."""
    from cssselect import GenericTranslator, SelectorError

    if selector.startswith("xpath:"):
        return selector.removeprefix("xpath:") if selector.startswith(("xpath:/", "xpath:(/")) else None
    try:
        return GenericTranslator().css_to_xpath(selector, prefix="//")
    except (SelectorError, RecursionError):
        return None

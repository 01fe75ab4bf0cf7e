"""Convert restock and price watches."""

import re
from decimal import Decimal

from pagebell.importers.monitors.changedetection.datastore import WatchSettings
from pagebell.importers.monitors.changedetection.notifications import snooze_for_good
from pagebell.importers.monitors.options import MonitorOptions
from pagebell.importers.monitors.task_builder import Rule, TaskBuilder, joined
from pagebell_content.price.quote import PriceQuote

_IN_STOCK = "Availability: in stock"
_SNAPSHOT = re.compile(r"In Stock: (True|False|None) - Price: ?([0-9]{1,15}(?:\.[0-9]{1,12})?)?")
_FOR_TEXT = (
    "include_filters", "subtractive_selectors", "ignore_text", "trigger_text", "text_should_not_be_present",
    "extract_text", "extract_lines_containing", "conditions", "check_unique_lines", "remove_duplicate_lines",
    "sort_text_alphabetically", "track_ldjson_price_data",
)  # fmt: skip


def convert_price(watch: WatchSettings, task: TaskBuilder) -> None:
    task.fields["price"] = True
    if unused := [key for key in _FOR_TEXT if watch.own.is_set(key)]:
        task.note(f"a price watch makes no use of {', '.join(unused)}, so that is left out")
    seen = watch.own.section("restock")
    if seen.raw("in_stock") is not None and not seen.is_set("availability"):
        task.pause("its stock was guessed from the page's words; select those words with price.stock")
    # A rule on stock would fail on a page that gives only a price.
    has_stock = seen.raw("in_stock") is not None or seen.is_set("availability") or not seen.is_set("price")
    if not has_stock:
        task.note("its page stated no stock, so only the price is followed")
    if rule := _rule(_settings(watch), task, has_stock):
        task.set("when", rule, "the price limits")
    else:
        snooze_for_good(task, "it followed neither price nor stock")


def _settings(watch: WatchSettings) -> MonitorOptions:
    """Find the price settings, which versions of changedetection.io keep in three different places."""
    keys = ("processor_config_restock_diff", "restock_settings")
    if tag := next((tag for tag in watch.tags if tag.flag("overrides_watch")), None):
        return next((tag.section(key) for key in keys if tag.is_set(key)), MonitorOptions(None, "the tag"))
    filed = watch.datastore.options(f"{watch.uuid}/restock_diff.json").section("restock_diff")
    usual = {
        "follow_price_changes": watch.own.flag("follow_price_changes", True),
        "in_stock_processing": "in_stock_only" if watch.own.flag("in_stock_only", True) else "all_changes",
    }
    sections = (filed, *map(watch.own.section, keys))
    return next((each for each in sections if each.values), MonitorOptions(usual, ""))


def _rule(settings: MonitorOptions, task: TaskBuilder, has_stock: bool) -> Rule | None:
    stock = settings.text("in_stock_processing") if has_stock else "off"
    events: list[Rule] = []
    if stock in ("in_stock_only", "all_changes"):
        events.append({"appears": _IN_STOCK})
    if stock == "all_changes":
        events.append({"disappears": _IN_STOCK})
    if not settings.flag("follow_price_changes"):
        return joined("any", events) if events else None
    if percent := settings.number("price_change_threshold_percent"):
        task.note(f"its {percent}% count from the price that last alerted, so small steps add up")
    events.append({"moves": f"{percent}%" if percent else 0})
    bounds = {"below": settings.number("price_change_min"), "above": settings.number("price_change_max")}
    if not (limits := [{side: limit} for side, limit in bounds.items() if limit]):
        return joined("any", events)
    # A price may cross the limit at the very amount that last alerted, which is no move.
    return {"any": events + limits, "while": joined("any", limits)}


def as_quote(text: str, watch: WatchSettings) -> str:
    """Rewrite a snapshot in the words of Pagebell's price tasks, so that charts and rules can read it."""
    if not (found := _SNAPSHOT.fullmatch(text.strip())):
        return text
    currency = watch.own.section("restock").text("currency")
    return PriceQuote(
        amounts=(Decimal(found[2]),) if found[2] else (),
        currency=currency if re.fullmatch("[A-Z]{3}", currency) else "",
        stock={"True": "in stock", "False": "out of stock"}.get(found[1], ""),
    ).text

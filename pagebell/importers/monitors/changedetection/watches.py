"""Convert each watch to a task, and report the settings that have no counterpart."""

import re
from collections.abc import Iterator
from functools import partial

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.monitors.changedetection.datastore import (
    PRICE,
    TEXT,
    Datastore,
    WatchSettings,
    find_settings,
    is_template,
    open_datastore,
)
from pagebell.importers.monitors.changedetection.fetching import convert_fetching
from pagebell.importers.monitors.changedetection.filters import convert_filters, convert_triggers
from pagebell.importers.monitors.changedetection.notifications import convert_notifications
from pagebell.importers.monitors.changedetection.prices import convert_price
from pagebell.importers.monitors.changedetection.schedule import convert_schedule
from pagebell.importers.monitors.changedetection.snapshots import read_snapshots
from pagebell.importers.monitors.task_builder import TaskBuilder
from pagebell.importers.source import ImportSource
from pagebell_core.clock import SECOND
from pagebell_core.errors import InvalidInputError

_YEAR_2100 = 4_102_444_800


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    datastore = open_datastore(source)
    if not (uuids := datastore.watch_ids()):
        raise InvalidInputError("the backup holds no watches")
    if datastore.folder is None:
        yield ImportLoss(
            "this file holds no history; to get that too, import the whole folder or a backup zip"
        )
    # Making a backup writes that list, and a backup never holds the other two files.
    is_backup = "url-list.txt" in datastore and not (
        "proxies.json" in datastore or "headers.txt" in datastore
    )
    if datastore.folder is None or is_backup:
        yield ImportLoss(
            "proxies.json, headers.txt and headers-TAG.txt are never in a backup or a settings file, so "
            "Pagebell cannot tell whether you had them; if your data folder has one, import that folder "
            "instead, or tasks will fetch without that proxy or those headers and cookies"
        )
    yield from _unused_settings(datastore)
    for uuid in uuids:
        place = f"watch {uuid[:36]}"
        try:
            watch = WatchSettings(datastore, uuid)
            task = _build_task(watch)
        except InvalidInputError as error:
            yield ImportEntry(place, error)
        else:
            origin = f"changedetection.io:{uuid}"
            yield ImportEntry(place, task.fields, task.losses, origin, partial(read_snapshots, watch))


def _build_task(watch: WatchSettings) -> TaskBuilder:
    own, task = watch.own, TaskBuilder(watch.url)
    if is_template(watch.url):
        task.pause("the URL is a template, and Pagebell does not fill it in; give it a fixed address")
    task.set_name(own.text("title") or own.text("page_title"), watch.tag_names)
    if 0 < (created := own.number("date_created")) < _YEAR_2100:
        task.fields["createdTime"] = int(created * SECOND)
    if own.flag("paused") or watch.general.flag("all_paused"):
        task.fields["paused"] = True
    convert_schedule(watch, task)
    convert_fetching(watch, task)
    _convert_processor(watch, task)
    convert_notifications(watch, task)
    _report_unused(watch, task)
    for setting in watch.conflicts:
        task.pause(f"its groups set {setting} differently, so it was not checked; the first one's was taken")
    return task


def _convert_processor(watch: WatchSettings, task: TaskBuilder) -> None:
    if watch.processor == PRICE:
        convert_price(watch, task)
        return
    convert_filters(watch, task)
    convert_triggers(watch, task)
    if watch.processor == "image_ssim_diff":
        task.fields |= {"visual": True, "engine": "browser"}
        task.pause(
            "its picture's area and threshold did not carry over; set cssSelector and visual.tolerance"
        )
    elif watch.processor != TEXT:
        task.pause(f"the processor {watch.processor[:100]!r} is unknown, so the task watches the page's text")


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BOOKKEEPING = ("_", "last_", "previous_md5", "llm_")
"""Prefixes of the keys that checks write, and of those that serve an AI setting reported by itself."""
_IGNORED_IN_WATCH = _names("""
    uuid check_count consecutive_filter_failures content-type content_type fetch_time has_ldjson_price_data
    notification_alert_count notification_format remote_server_reply browser_steps_last_error_step
    page_title use_page_title_in_list extract_title_as_title restock in_stock viewed history
    newest_history_key trim_text_whitespace strip_ignored_lines filter_failure_notification_send
    fetch_backend webdriver_delay webdriver_js_execute_code follow_price_changes in_stock_only
    price_change_threshold_percent restock_settings processor_config_restock_diff conditions_match_logic
    filter_text_added filter_text_removed filter_text_replaced notification_title notification_body
    time_between_check time_schedule_limit
""")
"""Keys for bookkeeping and appearance, and settings that have an effect only beside another."""
_GENERAL = _names("""
    headers requests application extra_proxies proxy extra_browsers time_between_check time_schedule_limit
    minutes_between_check timeout workers default_ua all_paused all_muted api_access_token
    api_access_token_enabled base_url active_base_url empty_pages_are_a_change fetch_backend
    filter_failure_notification_threshold_attempts global_ignore_text global_subtractive_selectors
    ignore_whitespace ignore_status_codes ssim_threshold notification_body notification_format
    notification_title notification_urls pager_size render_anchor_tag_content rss_access_token
    rss_content_format rss_template_type rss_template_override rss_diff_length rss_hide_muted_watches
    scheduler_timezone_default timezone schema_version strip_ignored_lines tags webdriver_delay ui
    extract_title_as_title notifications_paused password_marker_at_login_fingerprint_upgrade
""")
"""General settings that are merged into each watch, or concern the other tool's own pages."""
_KEPT_CHANGES = "history_snapshot_max_length is left out; PAGEBELL_MAX_CHANGES limits every task's history"
_WATCH_ADVICE = {
    "history_snapshot_max_length": _KEPT_CHANGES,
    "notification_screenshot": "alerts come without a screenshot; set visual to compare and mail pictures",
    "link_to_open": "link_to_open is left out, so alerts link to the watched URL; a template can add another",
}
_GENERAL_ADVICE = {
    "history_snapshot_max_length": _KEPT_CHANGES,
    "notification_errors_urls": "notification_errors_urls is left out; a failing task tells its own targets",
    "jitter_seconds": "jitter_seconds is left out; Pagebell spreads checks out by itself",
    "password": "the password is left out; `pagebell user add` makes an account",
    "shared_diff_access": "shared_diff_access is left out; once there are accounts, a diff needs a sign-in",
    "rss_reader_mode": "rss_reader_mode is left out; to watch a feed by entry, set items on its task",
    "llm": "the AI settings are left out; Pagebell uses no language model",
}


def _report_unused(watch: WatchSettings, task: TaskBuilder) -> None:
    """Report the settings that nothing has read. Call it after everything has been converted."""
    for options in (watch.own, *watch.tags):
        if options.is_set("llm_intent"):
            task.pause("no language model judges changes here; say what matters with a rule in `when`")
        if options.is_set("llm_change_summary"):
            task.note("no language model sums up changes here; alerts show the diff")
    for key, advice in _WATCH_ADVICE.items():
        if watch.own.is_set(key):
            task.note(advice)
    watch.own.skip(*_IGNORED_IN_WATCH, *(key for key in watch.own.values if key.startswith(_BOOKKEEPING)))
    task.note_unknown(watch.own)


def _unused_settings(datastore: Datastore) -> Iterator[ImportLoss]:
    for options in (datastore.settings, datastore.requests, datastore.application):
        for key, value in options.values.items():
            if value and key not in _GENERAL and not key.startswith(_BOOKKEEPING):
                unknown = f"the general setting {key[:100]!r} is unknown and left out"
                yield ImportLoss(_GENERAL_ADVICE.get(key, unknown))
    for uuid in datastore.tag_ids:
        try:
            datastore.tag(uuid)
        except InvalidInputError as error:
            yield ImportLoss(f"a tag cannot be read, so it applies to no watch by its URL: {error}")


_LONE_FILE = re.compile(r'"watching"\s*:\s*\{|"app_guid"\s*:')


def _recognises(source: ImportSource) -> bool:
    if source.folder is not None:
        return find_settings(source.folder) is not None
    head = source.head.lstrip()
    return head.startswith("{") and '"pageURL"' not in head and bool(_LONE_FILE.search(head))


FORMAT = FileFormat("changedetection", "a changedetection.io backup", _recognises, _read)

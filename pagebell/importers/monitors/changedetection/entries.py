"""Each watch as an entry, and what is left of the settings as a whole."""

from collections.abc import Iterator
from functools import partial

from pagebell.importers.entry import ImportEntry, ImportLoss
from pagebell.importers.monitors.changedetection import unused
from pagebell.importers.monitors.changedetection.datastore import Datastore
from pagebell.importers.monitors.changedetection.fetching import carry_fetching
from pagebell.importers.monitors.changedetection.filters import carry_filters
from pagebell.importers.monitors.changedetection.notifications import carry_notifications
from pagebell.importers.monitors.changedetection.prices import carry_price
from pagebell.importers.monitors.changedetection.schedule import carry_schedule
from pagebell.importers.monitors.changedetection.snapshots import read_snapshots
from pagebell.importers.monitors.changedetection.triggers import carry_triggers
from pagebell.importers.monitors.changedetection.watch import PRICE, TEXT, Watch, is_template
from pagebell.importers.monitors.task_builder import TaskBuilder
from pagebell_core.clock import SECOND
from pagebell_core.errors import InvalidInputError

_YEAR_2100 = 4_102_444_800


def entries_of(datastore: Datastore) -> Iterator[ImportEntry | ImportLoss]:
    if not (uuids := datastore.watch_ids()):
        raise InvalidInputError("the backup holds no watches")
    if datastore.folder is None:
        yield ImportLoss(
            "this file holds no history; to get that too, import the whole folder or a backup zip"
        )
    yield from unused.in_settings(datastore)
    for uuid in uuids:
        place = f"watch {uuid[:36]}"
        try:
            watch = Watch(datastore, uuid)
            draft = _draft(watch)
        except InvalidInputError as error:
            yield ImportEntry(place, error)
        else:
            origin = f"changedetection.io:{uuid}"
            yield ImportEntry(place, draft.fields, draft.losses, origin, partial(read_snapshots, watch))


def _draft(watch: Watch) -> TaskBuilder:
    own, draft = watch.own, TaskBuilder(watch.url)
    if is_template(watch.url):
        draft.lose("the URL is a template, and Pagebell does not fill it in; give it a fixed address")
    draft.name(own.text("title") or own.text("page_title"), watch.tag_names)
    if 0 < (created := own.number("date_created")) < _YEAR_2100:
        draft.fields["createdTime"] = int(created * SECOND)
    if own.flag("paused") or watch.general.flag("all_paused"):
        draft.fields["paused"] = True
    carry_schedule(watch, draft)
    carry_fetching(watch, draft)
    _carry_subject(watch, draft)
    carry_notifications(watch, draft)
    unused.in_watch(watch, draft)
    return draft


def _carry_subject(watch: Watch, draft: TaskBuilder) -> None:
    if watch.processor == PRICE:
        carry_price(watch, draft)
        return
    carry_filters(watch, draft)
    carry_triggers(watch, draft)
    if watch.processor == "image_ssim_diff":
        draft.fields |= {"visual": True, "engine": "browser"}
        draft.lose(
            "its picture's area and threshold did not carry over; set cssSelector and visual.tolerance"
        )
    elif watch.processor != TEXT:
        draft.lose(f"the processor {watch.processor[:100]!r} is unknown, so the task watches the page's text")

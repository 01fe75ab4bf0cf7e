"""Switch tasks between watching their content and their whole page, and correct the judgement of a change."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.history.replay import Backtest, backtest, replay_turn
from pagebell.operations.history.rows import load_change
from pagebell.operations.tasks.bulk import require_switchable, require_within_limit
from pagebell.operations.tasks.editing import edit_task, load_task, validate
from pagebell_content.focus.correction import MAX_SELECTORS, correcting_selectors
from pagebell_content.page import PageVersion
from pagebell_core.errors import CheckError, InvalidInputError
from pagebell_core.page_keys import site_key_of
from pagebell_core.records.history import HistoryRow
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.blob_loading import load_page
from pagebell_core.task.definition import Definition, Focus
from pagebell_core.task.documents import Fields, TaskDocument
from pagebell_core.task.focus import FocusFields, watches_whole_page
from pagebell_core.task.patch import FieldPath, apply_patch

ROWS_SEARCHED = 200

CorrectionKind = Literal["matters", "furniture"]


class FocusEdit(Struct, frozen=True):
    """An edit of what a task counts as content, and what it would have done to the task's past alerts."""

    document: TaskDocument
    fields: Fields
    backtest: Backtest
    selectors: Sequence[str] = ()
    """The selectors that a correction adds."""

    async def save(self, context: Context) -> TaskDocument:
        return await _save(context, self.document, self.fields)


def can_switch(document: TaskDocument, focus: Focus) -> bool:
    """Return whether a switch of many tasks applies to this one, which must watch a whole page."""
    return watches_whole_page(document.fields) and (document.fields.get("focus") or "page") != focus


async def plan_switch(context: Context, document: TaskDocument, focus: Focus) -> FocusEdit:
    """Try another focus on the task's history. Raises InvalidInputError."""
    return await _tried(context, document, apply_patch(document.fields, {("focus",): focus}))


class SwitchTrial(Struct):
    """One of many tasks to switch. It has neither a backtest nor an error if the time ran out first."""

    document: TaskDocument
    backtest: Backtest | None = None
    error: InvalidInputError | None = None


async def try_switches(context: Context, task_ids: Sequence[str], focus: Focus) -> list[SwitchTrial]:
    """Backtest a switch of these tasks, as far as one replay's time allows. Raises InvalidInputError."""
    require_within_limit(task_ids, "taskIds")
    trials = [SwitchTrial(await load_task(context, each)) for each in dict.fromkeys(task_ids)]
    for trial in trials:
        try:
            require_switchable(trial.document, focus)
            if (trial.document.fields.get("focus") or "page") == focus:
                raise InvalidInputError("it has this focus already")
        except InvalidInputError as error:
            trial.error = error
    with suppress(InvalidInputError):  # The time is up.
        async with replay_turn():
            for trial in (each for each in trials if not each.error):
                try:
                    trial.backtest = (await plan_switch(context, trial.document, focus)).backtest
                except InvalidInputError as error:
                    trial.error = error
    return trials


async def plan_correction(
    context: Context, document: TaskDocument, row: HistoryRow, matters: bool
) -> FocusEdit:
    """Make changes like this row's count as content, or as furniture, and try that on the task's history.

    Raises InvalidInputError where no selector can do it.
    """
    field, opposite = ("matters", "furniture") if matters else ("furniture", "matters")
    definition = (await validate(context, document.fields)).definition
    if row.verdict != "changed":
        raise InvalidInputError("that check found no change")
    if definition.kind != "text":
        raise InvalidInputError("a price or a list has no furniture; use `remove` or `ignore` instead")
    found = await _selectors(context, definition, row, matters)
    if matters and row.minor and site_key_of(document.key):
        # What is content on the page by itself was minor only because other pages share the edit.
        found = [*found, *await _selectors(context, definition, row, False)]
    if len(found) > MAX_SELECTORS:
        raise InvalidInputError(
            f"this change touches more than {MAX_SELECTORS} parts of the page; use a smaller one"
        )
    fields = apply_patch(
        document.fields,
        {
            ("focus",): "content",
            (field,): list(dict.fromkeys([*getattr(definition, field), *found])) or None,
            (opposite,): [each for each in getattr(definition, opposite) if each not in found] or None,
        },
    )
    edit = await _tried(context, document, fields, found)
    is_minor = row.id in edit.backtest.minor_after
    if is_minor == matters:
        raise InvalidInputError(
            "this change is not in a part of the page that can be told apart; "
            + ('set focus to "page" to hear of every change' if matters else "hide its text with `ignore`")
            + f", or remove the selector in `{opposite}` that covers it" * bool(fields.get(opposite))
        )
    if not found and definition.focus == "content":
        raise InvalidInputError(f"this change counts as {'content' if matters else 'furniture'} already")
    return edit


async def remove_corrections(
    context: Context,
    document: TaskDocument,
    kind: CorrectionKind,
    selectors: Sequence[str],
    restored: Sequence[str] = (),
    focus: Focus | None = None,
) -> TaskDocument:
    """Take selectors out of one kind. An undo also restores those of the other kind, and the focus."""
    opposite = "furniture" if kind == "matters" else "matters"
    definition = (await validate(context, document.fields)).definition
    patch: dict[FieldPath, object] = {
        (kind,): [each for each in getattr(definition, kind) if each not in selectors] or None,
        (opposite,): list(dict.fromkeys([*getattr(definition, opposite), *restored])) or None,
        ("focus",): focus or document.fields.get("focus"),
    }
    return await _save(context, document, apply_patch(document.fields, patch))


async def _save(context: Context, document: TaskDocument, fields: Fields) -> TaskDocument:
    """Store what a task counts as content. For a page, that is its site's to say for all pages."""
    if (site_key := site_key_of(document.key)) is None:
        return await edit_task(context, document, fields)
    site = await load_task(context, site_key)
    patch: dict[FieldPath, object] = {(name,): fields.get(name) for name in FocusFields.model_fields}
    await edit_task(context, site, apply_patch(site.fields, patch))
    return TaskDocument(document.key, fields)


async def _tried(
    context: Context, document: TaskDocument, fields: Fields, selectors: Sequence[str] = ()
) -> FocusEdit:
    return FocusEdit(document, fields, await backtest(context, document, fields), selectors)


async def _selectors(context: Context, definition: Definition, row: HistoryRow, matters: bool) -> list[str]:
    store, change = context.store, await load_change(context, row)
    earlier = [
        each
        for verdict in ("baseline", "changed", "unchanged")
        for each in await store.history.before(
            row.task_key, row.begin_time, 1 if verdict != "unchanged" else ROWS_SEARCHED, verdict
        )
        if each.page_hash
    ]
    before = max(earlier, key=lambda each: each.begin_time, default=None)
    old, new = [
        await load_page(store.blobs, row.task_key, each.page_hash if each else None) for each in (before, row)
    ]
    if old is None or new is None:
        raise InvalidInputError("the pages of this change are no longer kept; correct a later one")
    pool = ExtractionPool(processes=1)
    try:
        versions = PageVersion(old, change.previous), PageVersion(new, change.current)
        return await pool.analyse(partial(correcting_selectors, matters=matters), definition, *versions)
    except CheckError as error:
        raise InvalidInputError(str(error)) from None
    finally:
        await pool.close()

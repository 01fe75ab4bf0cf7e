"""Build what the editor shows of a page: its watched text, the picks, and proposals."""

import re

from msgspec import Struct, field
from msgspec.structs import replace

from pagebell.picker.actions import PickerAction, Picks, Role
from pagebell.picker.kept_pages import (
    KeptPage,
    fetch_and_keep,
    furniture_in,
    kept_page,
    matched_elements,
    picks_after,
    watched_text,
)
from pagebell.picker.proposals import WatchProposals, proposals_for
from pagebell.picker.traits import leans_on_position
from pagebell.web.editing.edited_task import EditedTask
from pagebell_content.focus.lines import FurnitureRun
from pagebell_core.errors import CheckError, InvalidInputError, NotFoundError
from pagebell_core.task.model import WatchTask

MAX_CAUTIONS = 3
_CONTROLS: dict[Role, str] = {"watch": "cssSelector", "exclude": "remove", "items": "items"}


class EditorPreview(Struct, kw_only=True):
    kept: KeptPage | None = None
    """The fetched page, or None if it must be loaded first or did not arrive."""
    text: str | None = None
    furniture: list[FurnitureRun] = field(default_factory=list)
    failure: str | None = None
    """Why a check would fail."""
    input_error: InvalidInputError | None = None
    hint: str | None = None
    """Why an action did nothing, or did more than was asked."""
    values: dict[str, str] = field(default_factory=dict)
    """The controls that an action has changed."""
    matches: dict[Role, list[int]] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)
    """What may go wrong with the picks when the page changes."""
    has_effects: bool = False
    proposals: WatchProposals = WatchProposals()


async def build_preview(
    edited: EditedTask, token: str, load: bool, action: PickerAction | None
) -> EditorPreview:
    """Build the editor's preview. Only `load` fetches; all else uses the page that `token` names."""
    preview = EditorPreview()
    try:
        task = await edited.for_preview()
        preview.has_effects = task.definition.has_effects
        kept = await fetch_and_keep(edited.context, task) if load else _still_kept(edited, token, task)
        if kept:
            # The main list is sought anew, since the selectors around it may have been edited.
            preview.kept = kept = replace(kept, page=replace(kept.page, main_list=None))
            preview.proposals = await proposals_for(edited.context, kept.page, task.definition)
            if action:
                await _apply_action(edited, kept, action, preview)
                edited = edited.with_values(**preview.values)
                task = await edited.for_preview()
                preview.proposals = await proposals_for(edited.context, kept.page, task.definition)
            preview.matches = await matched_elements(edited.context, kept, _picks(edited, preview.proposals))
            preview.cautions = _cautions(_picks(edited, WatchProposals()))
            preview.text = await watched_text(edited.context, kept, task.definition)
            preview.furniture = await furniture_in(edited.context, kept, preview.text, task.definition)
    except CheckError as error:
        preview.failure = str(error)
    except InvalidInputError as error:
        preview.input_error = error
    return preview


def _still_kept(edited: EditedTask, token: str, task: WatchTask) -> KeptPage | None:
    try:
        kept = kept_page(edited.context, token)
    except NotFoundError:
        return None
    return kept if kept.serves(task) else None


async def _apply_action(
    edited: EditedTask, kept: KeptPage, action: PickerAction, preview: EditorPreview
) -> None:
    if _CONTROLS[action.role] not in edited.form.shown:
        preview.hint = "these selectors are under More options; edit them there"
        return
    before = _picks(edited, WatchProposals() if action.action == "click" else preview.proposals)
    try:
        after = await picks_after(edited.context, kept, before, action)
    except CheckError as error:
        preview.hint = str(error)
    else:
        changed = [role for role in after if after[role] != before[role]]
        preview.values = {_CONTROLS[role]: "\n".join(after[role]) for role in changed}
        if action.action == "click" and set(after["exclude"]) - set(before["exclude"]):
            found = await matched_elements(edited.context, kept, {"exclude": after["exclude"][-1:]})
            if (count := len(found["exclude"])) > 1:
                preview.hint = f"this excludes all {count} rows that have the same mark"


def _cautions(picks: Picks) -> list[str]:
    risks: dict[Role, str] = {"watch": "is watched instead", "exclude": "is hidden instead"}
    found = []
    for role, risk in risks.items():
        for selector in picks[role]:
            if leans_on_position(selector):
                found.append(f"`{selector}` chooses by position: whatever comes to stand there {risk}")
            elif quoted := re.search(r'normalize-space\(\)="([^"]*)"', selector):
                found.append(f"this is chosen by the words “{quoted[1]}”, not by position, so they must stay")
    return found[-MAX_CAUTIONS:]


def _picks(edited: EditedTask, proposals: WatchProposals) -> Picks:
    """Return the form's selectors. For a list that is found by itself, that is the proposed one."""
    values, found = edited.form.values, proposals.main_list
    items = found.selector if found else values.get("items", "")
    values = values | {"items": items if values["kind"] == "list" else ""}
    lines = {role: values.get(name, "").split("\n") for role, name in _CONTROLS.items()}
    return {role: tuple(line.strip() for line in lines[role] if line.strip()) for role in lines}

"""What the editor shows of the page: the watched text, and which elements the selectors find."""

from msgspec import Struct, field

from pagebell.picker.actions import PickerAction, Picks, Role
from pagebell.picker.kept_pages import (
    KeptPage,
    fetch_and_keep,
    kept_page,
    matched_elements,
    picks_after,
    watched_text,
)
from pagebell.web.editing.edited_task import EditedTask
from pagebell_core.errors import CheckError, InvalidInputError, NotFoundError
from pagebell_core.task.model import WatchTask

SHOWN_CHARACTERS = 20_000
_CONTROLS: dict[Role, str] = {"watch": "cssSelector", "exclude": "remove", "items": "items"}


class EditorPreview(Struct, kw_only=True):
    kept: KeptPage | None = None
    """The fetched page, or None if it must be loaded first or did not arrive."""
    text: str | None = None
    failure: str | None = None
    """Why a check would fail."""
    input_error: InvalidInputError | None = None
    hint: str | None = None
    """Why a gesture did nothing."""
    values: dict[str, str] = field(default_factory=dict)
    """The controls that a gesture has changed."""
    matches: dict[Role, list[int]] = field(default_factory=dict)
    has_effects: bool = False


async def build_preview(
    edited: EditedTask, token: str, load: bool, gesture: PickerAction | None
) -> EditorPreview:
    """Build the editor's preview. Only `load` fetches; all else uses the page that `token` names."""
    preview = EditorPreview()
    try:
        task = await edited.for_preview()
        preview.has_effects = task.definition.has_effects
        kept = await fetch_and_keep(edited.context, task) if load else _still_kept(edited, token, task)
        if kept:
            preview.kept = kept
            if gesture:
                await _apply_gesture(edited, kept, gesture, preview)
                edited = edited.with_values(**preview.values)
                task = await edited.for_preview()
            preview.matches = await matched_elements(edited.context, kept, _picks(edited))
            preview.text = await watched_text(edited.context, kept, task.definition)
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


async def _apply_gesture(
    edited: EditedTask, kept: KeptPage, gesture: PickerAction, preview: EditorPreview
) -> None:
    if _CONTROLS[gesture.role] not in edited.form.shown:
        preview.hint = "these selectors are under More options; edit them there"
        return
    before = _picks(edited)
    try:
        after = await picks_after(edited.context, kept, before, gesture)
    except CheckError as error:
        preview.hint = str(error)
    else:
        preview.values = {
            _CONTROLS[role]: "\n".join(after[role]) for role in after if after[role] != before[role]
        }


def _picks(edited: EditedTask) -> Picks:
    values = edited.form.values | ({} if edited.form.values["kind"] == "list" else {"items": ""})
    lines = {role: values.get(name, "").split("\n") for role, name in _CONTROLS.items()}
    return {role: tuple(line.strip() for line in lines[role] if line.strip()) for role in lines}

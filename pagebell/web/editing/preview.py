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
from pagebell.web.editing.edited_task import TaskDraft
from pagebell_core.errors import CheckError, InvalidInputError, NotFoundError
from pagebell_core.task.model import WatchTask

SHOWN_CHARACTERS = 20_000
_CONTROLS: dict[Role, str] = {"watch": "cssSelector", "exclude": "remove", "items": "items"}


class DraftPreview(Struct, kw_only=True):
    kept: KeptPage | None = None
    """None where the page has to be loaded first, or did not arrive."""
    text: str | None = None
    failure: str | None = None
    """Why a check would fail."""
    mistake: InvalidInputError | None = None
    hint: str | None = None
    """Why a gesture did nothing."""
    values: dict[str, str] = field(default_factory=dict)
    """The controls that a gesture has changed."""
    matches: dict[Role, list[int]] = field(default_factory=dict)
    has_effects: bool = False


async def read_draft(draft: TaskDraft, token: str, load: bool, gesture: PickerAction | None) -> DraftPreview:
    """Only `load` asks the site. All else works on the page that `token` names."""
    reading = DraftPreview()
    try:
        task = await draft.for_the_page()
        reading.has_effects = task.definition.has_effects
        kept = await fetch_and_keep(draft.context, task) if load else _still_kept(draft, token, task)
        if kept:
            reading.kept = kept
            if gesture:
                await _follow(draft, kept, gesture, reading)
                draft = draft.with_values(**reading.values)
                task = await draft.for_the_page()
            reading.matches = await matched_elements(draft.context, kept, _picks(draft))
            reading.text = await watched_text(draft.context, kept, task.definition)
    except CheckError as error:
        reading.failure = str(error)
    except InvalidInputError as error:
        reading.mistake = error
    return reading


def _still_kept(draft: TaskDraft, token: str, task: WatchTask) -> KeptPage | None:
    try:
        kept = kept_page(draft.context, token)
    except NotFoundError:
        return None
    return kept if kept.serves(task) else None


async def _follow(draft: TaskDraft, kept: KeptPage, gesture: PickerAction, reading: DraftPreview) -> None:
    if _CONTROLS[gesture.role] not in draft.form.shown:
        reading.hint = "these selectors are under More options; edit them there"
        return
    before = _picks(draft)
    try:
        after = await picks_after(draft.context, kept, before, gesture)
    except CheckError as error:
        reading.hint = str(error)
    else:
        reading.values = {
            _CONTROLS[role]: "\n".join(after[role]) for role in after if after[role] != before[role]
        }


def _picks(draft: TaskDraft) -> Picks:
    values = draft.form.values | ({} if draft.form.values["kind"] == "list" else {"items": ""})
    lines = {role: values.get(name, "").split("\n") for role, name in _CONTROLS.items()}
    return {role: tuple(line.strip() for line in lines[role] if line.strip()) for role in lines}

"""A task as the editor would save it, with the notices that explain it while the user types."""

from collections.abc import Collection, Mapping
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.ownership import require_known_owner, with_owner
from pagebell.operations.tasks.credentials import keep_masked, masked, require_unmasked
from pagebell.operations.tasks.descriptions import interval_words, schedule_in_words
from pagebell.operations.tasks.editing import validate
from pagebell.operations.tasks.warnings import ALERTS_NOBODY, unknown_fields, warnings_about
from pagebell.web.editing.form import MORE, TaskForm
from pagebell.web.editing.rule_controls import RULE_CONTROLS
from pagebell_core.alerting.audience import Audience
from pagebell_core.clock import to_datetime
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid
from pagebell_core.task.documents import Fields, TaskDocument, require_storable
from pagebell_core.task.focus import with_default_focus
from pagebell_core.task.model import WatchTask
from pagebell_core.validation import zone_named

NEXT_RUNS = 3
_SCHEDULE = ("every", "cronSyntax", "timezone", "endTime", "paused")
_AUDIENCE = ("notify", "userId", "extra")
_IRRELEVANT_TO_PREVIEW = (
    *("alias", "schedule", "timezone", "notify", "tags", "debounce", "quietHours", "digest"),
    *RULE_CONTROLS.names,
)


class FormNotice(Struct, frozen=True):
    text: str
    tone: str = ""
    link: tuple[str, str] | None = None
    """The path and the words of a link to the remedy."""


class EditedTask(Struct, frozen=True):
    context: Context
    stored: TaskDocument | None
    form: TaskForm

    @classmethod
    def of(cls, context: Context, stored: TaskDocument | None, posted: Mapping[str, object] = {}) -> Self:
        hidden = () if context.actor.is_admin else ("userId",)
        form = TaskForm.of(masked(stored.fields) if stored else {}, hidden)
        return cls(context, stored, form.submitted(posted))

    def with_values(self, **values: str) -> Self:
        return replace(self, form=self.form.with_values(**values))

    def only(self, *names: str) -> Self:
        """Undo the edits of all controls but these and the other fields, since they may be half typed."""
        shown = self.form.shown
        return self.with_values(**{name: shown[name] for name in shown if name not in (*names, MORE)})

    def fields(self) -> Fields:
        """Return the fields to save, with credentials still masked. Raises InvalidInputError."""
        if self._lacks_word() and "detectWord" not in self.form.values[MORE]:
            raise InvalidInputError("name the word to wait for", "extra.detectWord")
        return self._applied()

    async def fields_to_save(self) -> Fields:
        """Return `fields`, once an owner that the user has written is known to exist."""
        fields = self.fields()
        if fields.get("userId") != (self.stored and self.stored.fields.get("userId")):
            await require_known_owner(self.context, await with_owner(self.context, fields), True)
        return fields

    async def for_preview(self) -> WatchTask:
        """Return the task without the edits that cannot affect its text, which may be half typed."""
        edited = self.with_values(**{name: self.form.shown.get(name, "") for name in _IRRELEVANT_TO_PREVIEW})
        return await (edited.with_values(kind="text") if self._lacks_word() else edited).task()

    async def notices(self) -> dict[str, list[FormNotice]]:
        """Return the notices, keyed by the control under which they appear."""
        found = {}
        for name, about in (("schedule", self._schedule), ("notify", self._audience), (MORE, self._more)):
            try:
                found[name] = await about()
            except InvalidInputError as error:
                own = name == MORE or error.field != MORE
                found[name] = [FormNotice(self.message(error), "error")] if own else []
        return found

    def message(self, error: InvalidInputError) -> str:
        """Return an error's message, without the field's name if it appears beside that control."""
        at_own_control = self.form.control_for(error.field) != MORE
        return str(error).removeprefix(f"{error.field}: ") if at_own_control else str(error)

    def _lacks_word(self) -> bool:
        return self.form.values["kind"] == "word" and not self.form.values.get("detectWord", "set").strip()

    def _applied(self) -> Fields:
        return self.form.applied_to(masked(self.stored.fields) if self.stored else {})

    def unmasked_fields(self) -> Fields:
        stored = self.stored.fields if self.stored else {}
        fields = {"_id": Oid.new()} | keep_masked(self._applied(), stored)
        require_unmasked({name: value for name, value in fields.items() if value != stored.get(name)})
        return fields if self.stored else with_default_focus(fields)

    async def task(self, only: Collection[str] | None = None) -> WatchTask:
        fields = self.unmasked_fields()
        if only is not None:
            fields = {name: fields[name] for name in ("_id", *only) if name in fields}
            fields["pageURL"] = "https://example.com/"
        return await self.validated(fields)

    async def validated(self, fields: Fields) -> WatchTask:
        require_storable(fields)
        return await validate(self.context, fields if self.stored else await with_owner(self.context, fields))

    async def _schedule(self) -> list[FormNotice]:
        task = await self.only("schedule", "timezone").task(_SCHEDULE)
        schedule = task.schedule
        runs = schedule.upcoming(self.context.clock(), NEXT_RUNS)
        if task.paused or not runs:
            after = "The task is paused." if task.paused else "The task has ended."
        elif self.stored or schedule.crons:
            after = f"Next: {'' if self.stored else 'at once · '}{_format_runs(runs, schedule.zone)}"
        else:  # The minute follows from the id, which the task does not have yet.
            after = f"Next: at once, then within {interval_words(schedule.every)}."
        return [FormNotice(f"{schedule_in_words(schedule)}.", "plain"), FormNotice(after)]

    async def _audience(self) -> list[FormNotice]:
        context = self.context
        task = await self.only("notify").task(_AUDIENCE)
        audience = await Audience.of(context.store, [task], context.settings.notify)
        labels = ", ".join(target.label for target in audience.targets(task))
        nobody = "Nobody will be alerted. Changes will show only in the dashboard and its feed."
        remedy = ("/settings/targets", "Set default targets") if context.actor.is_admin else None
        warnings = warnings_about(task, audience, context.settings, ())
        return [
            FormNotice(f"Alerts go to {labels}.") if labels else FormNotice(nobody, "warn", remedy),
            *(FormNotice(each, "warn") for each in warnings if each != ALERTS_NOBODY),
        ]

    async def _more(self) -> list[FormNotice]:
        return [FormNotice(each, "warn") for each in unknown_fields(self.only()._applied())]


def _format_runs(runs: list[int], zone: str) -> str:
    moments = [to_datetime(run, zone_named(zone)) for run in runs]
    close = len({each.replace(second=0, microsecond=0) for each in moments}) < len(moments)
    year = " %Y" if len({each.year for each in moments}) > 1 else ""
    clock = "%H:%M:%S %Z" if close else "%H:%M %Z"
    texts = (f"{each:%a} {each.day} {each.strftime(f'%b{year}, {clock}')}" for each in moments)
    return " · ".join(text.replace(" ", "\N{NO-BREAK SPACE}") for text in texts)

"""A task document, validated."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)

from pagebell_core.clock import DAY, HOUR, SECOND, parse_duration, parse_instant
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import key_of
from pagebell_core.task.browser import BrowserFields, Login
from pagebell_core.task.definition import Definition
from pagebell_core.task.documents import Fields, TaskDocument
from pagebell_core.task.extraction import TextFields
from pagebell_core.task.fields import (
    MAX_LIST_LENGTH,
    Choice,
    Number,
    OneOrMore,
    Section,
    Text,
    as_list,
    as_text,
    is_blank,
)
from pagebell_core.task.request import RequestFields
from pagebell_core.task.rule import Rule
from pagebell_core.task.schedule import Schedule, require_cron
from pagebell_core.task.target import EMAIL, Target, provider_named
from pagebell_core.task.timing import Hours, Pause, TimeOfDay
from pagebell_core.validation import explain, refusal, require_zone, zone_named

DEFAULT_INTERVAL = HOUR
CONFIRM_AFTER = 5 * SECOND
MAX_NOTIFY_LENGTH = 64_000
MAX_COPIED_LENGTH = 1_000_000


def _split_words(value: object) -> object:
    text = as_text(value)
    words = as_list(re.split("[,;，；]", text) if isinstance(text, str) else text)
    assert isinstance(words, list | tuple)
    return [word for word in words if not isinstance(word, str) or word.strip()]


def _interval(value: object) -> int:
    interval = parse_duration(str(value))
    if not SECOND <= interval <= 3660 * DAY:
        raise InvalidInputError(f"{value!r} is out of range; use an interval from 1s to 3660d")
    return interval


def _wait_if_true(value: object) -> object:
    return {True: CONFIRM_AFTER, False: 0}[value] if isinstance(value, bool) else value


def _bound_recipients(mails: Sequence[Target]) -> None:
    """Each gets an alert with a copy of its target, and one check's alerts must fit into one state."""
    singles = [single for target in mails for single in target.split()]
    if len(singles) > MAX_LIST_LENGTH:
        problem = f"has more than {MAX_LIST_LENGTH} recipients"
    elif sum(len(single.model_dump_json(exclude_defaults=True)) for single in singles) > MAX_COPIED_LENGTH:
        problem = f"is longer than {MAX_COPIED_LENGTH:,} characters when written out for each recipient"
    else:
        return
    raise InvalidInputError(f"notify {problem}; use a mailing list", "notify")


class Extra(Section):
    detect_mode: Choice[Literal["1", "2"]] = "1"
    detect_word: Annotated[tuple[Text, ...], BeforeValidator(_split_words)] = ()
    alert_provider: Annotated[Text, AfterValidator(provider_named)] | None = None
    alert_target: Text | None = None
    alert_debounce: Pause = 0
    alias: Text = ""
    min_length: Number[Annotated[int, Field(ge=0, le=2**31)]] = 0

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.detect_mode == "2" and not self.detect_word:
            raise InvalidInputError('detectMode "2" waits for a word; name it in detectWord', "detectWord")
        try:
            self.target()
        except ValidationError as error:
            raise InvalidInputError(f"alertTarget: {explain(error)}", "alertTarget") from None
        return self

    @property
    def mails_owner(self) -> bool:
        return self.alert_provider == EMAIL and self.alert_target is None

    def target(self) -> Target | None:
        if self.mails_owner or not (self.alert_provider or self.alert_target):
            return None
        return Target(url=self.alert_target or "", provider=self.alert_provider or "")


class WatchTask(TextFields, RequestFields, BrowserFields):
    """One thing to watch. `docs/tasks.md` describes each field."""

    key: Annotated[str, BeforeValidator(key_of)] = Field(alias="_id")
    user_key: Annotated[str, BeforeValidator(key_of)] | None = Field(default=None, alias="userId")
    engine: Choice[Literal["auto", "browser", "http"]] = "auto"
    cron_syntax: OneOrMore[Annotated[str, AfterValidator(require_cron)]] = ()
    every: Annotated[int, BeforeValidator(_interval)] | None = None
    timezone: Annotated[str, AfterValidator(require_zone)] = "UTC"
    end_time: Any = None
    paused: bool = False
    worker_id: Text | None = None
    pptr_id: Text | None = None
    after: Text | None = None
    filter_sets: OneOrMore[Text] = ()
    max_attempts: Number[Annotated[int, Field(ge=1, le=100)]] = 3
    priority: Choice[Literal["high", "medium", "low"]] = "medium"
    notify: OneOrMore[Target] = ()
    when: Rule | None = None
    confirm: Annotated[Pause, BeforeValidator(_wait_if_true)] | None = None
    quiet_hours: Hours | None = None
    snooze_until: Any = None
    digest: TimeOfDay | None = None
    keep_pages: bool = False
    tags: OneOrMore[Text] = ()
    extra: Extra = Extra()

    @model_validator(mode="before")
    @classmethod
    def _bound_targets(cls, fields: Fields) -> Fields:
        """Before they are read, because templates are slow to read."""
        if len(repr(fields.get("notify"))) > MAX_NOTIFY_LENGTH:
            raise InvalidInputError(
                f"notify is longer than {MAX_NOTIFY_LENGTH:,} characters; shorten it", "notify"
            )
        return fields

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.cron_syntax and self.every:
            raise InvalidInputError("cronSyntax and every are both set; keep one of them", "every")
        if self.engine == "http" and (reason := self.needs_browser):
            raise InvalidInputError(f'{reason} needs the browser; remove engine "http"', "engine")
        _bound_recipients([each for each in self.notify if each.provider == EMAIL])
        self._instant("endTime", self.end_time)
        self._instant("snoozeUntil", self.snooze_until)
        return self

    def _instant(self, name: str, value: object) -> int | None:
        """A time that names no zone is in the task's."""
        try:
            return None if value is None else parse_instant(value, zone_named(self.timezone))
        except InvalidInputError as error:
            raise InvalidInputError(f"{name}: {error}", name) from None

    @property
    def snooze_end(self) -> int:
        return self._instant("snoozeUntil", self.snooze_until) or 0

    @cached_property
    def schedule(self) -> Schedule:
        end = self._instant("endTime", self.end_time)
        return Schedule(self.cron_syntax, self.every or DEFAULT_INTERVAL, self.timezone, end, self.key)

    @cached_property
    def definition(self) -> Definition:
        login = self.login
        return Definition(
            **{name: self.__dict__[name] for name in _AS_WRITTEN},
            selector=self.selectors[0] if self.selectors else None,
            more_selectors=self.selectors[1:],
            url=self.page_url,
            method=self.method or ("GET" if self.body is None else "POST"),
            accept_status=tuple(sorted(set(self.accept_status))),
            engine="browser" if self.needs_browser else self.engine,
            geek=self.mode == "geek",
            login=Login(url=login.url, steps=login.steps, logged_in=login.logged_in) if login else None,
            load_images=self.load_images or self.visual is not None,
            target_rules=tuple({each.when.route: each.when for each in self.notify if each.when}.values()),
            min_length=self.extra.min_length,
            words=self.extra.detect_word if self.extra.detect_mode == "2" else (),
        )

    @cached_property
    def fingerprint(self) -> str:
        """The definition's fingerprint, worked out once."""
        return self.definition.fingerprint


_WORKED_OUT = {"method", "accept_status", "engine", "login", "load_images"}
_AS_WRITTEN = tuple(WatchTask.model_fields.keys() & set(Definition.__struct_fields__) - _WORKED_OUT)
"""The fields that a definition takes over as they are."""


def parse_task(fields: Fields, default_zone: str) -> WatchTask:
    """Raises InvalidInputError with a sentence that names the field and the fix."""
    zone = default_zone if is_blank(fields.get("timezone")) else fields["timezone"]
    try:
        return WatchTask.model_validate({**fields, "timezone": zone})
    except ValidationError as error:
        raise refusal(error) from None


def read_task(document: TaskDocument, default_zone: str) -> WatchTask | InvalidInputError:
    """The task, or what is wrong with it: for batches, where one bad document must not stop the rest."""
    try:
        return parse_task(document.fields, default_zone)
    except InvalidInputError as error:
        return error
    except Exception as error:  # Other programs can store types that no validator expects.
        return InvalidInputError(f"the task cannot be read: {error!r}")

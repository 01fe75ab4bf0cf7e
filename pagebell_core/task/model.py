"""Validate a task document."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidationError,
    model_validator,
)
from typing_extensions import TypeAliasType

from pagebell_core.clock import HOUR, SECOND, parse_instant
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import key_of
from pagebell_core.task.browser import BrowserFields
from pagebell_core.task.definition import Definition
from pagebell_core.task.documents import ERROR, NEXT_TIME, UNDECODABLE, Fields, TaskDocument
from pagebell_core.task.extraction import ExtractionFields
from pagebell_core.task.fields import (
    MAX_LIST_LENGTH,
    Choice,
    Number,
    ObjectId,
    OneOrMore,
    Section,
    Text,
    as_list,
    as_text,
    is_blank,
    object_with,
)
from pagebell_core.task.focus import FocusFields
from pagebell_core.task.request import RequestFields
from pagebell_core.task.rule import Rule, refuse_price_conditions, require_known_fields
from pagebell_core.task.schedule import DigestTimes, Every, Hours, Pause, Schedule, require_cron
from pagebell_core.task.site import SiteField
from pagebell_core.task.target import EMAIL, Target, provider_named
from pagebell_core.validation import explain, refusal, require_zone, zone_named

DEFAULT_INTERVAL = HOUR
CONFIRM_AFTER = 5 * SECOND
MAX_NOTIFY_LENGTH = 64_000
MAX_COPIED_LENGTH = 1_000_000
UNREAD_FIELDS = {
    "createdTime": "When the task was added, in epoch milliseconds.",
    "other": "Anything of your own. Pagebell keeps it and does not read it.",
    NEXT_TIME: "The time of the next check in epoch milliseconds, kept by the scheduler.",
    ERROR: "Why the task is invalid, written by the scheduler.",
}
"""The known fields of a task document that validation does not read, with their descriptions."""

_TIME: Any = TypeAliasType("Time", str | float | object_with({"$date": {}}, "$date"))
_Instant = Annotated[Any, BeforeValidator(lambda value: value, _TIME)]
"""A time is read once the task's zone is known."""
_Key = Annotated[str, BeforeValidator(key_of, str | StrictInt | ObjectId)]


def _split_words(value: object) -> object:
    text = as_text(value)
    words = as_list(re.split("[,;，；]", text) if isinstance(text, str) else text)
    assert isinstance(words, list | tuple)
    return [word for word in words if not isinstance(word, str) or word.strip()]


def _wait_if_true(value: object) -> object:
    return {True: CONFIRM_AFTER, False: 0}[value] if isinstance(value, bool) else value


def _bound_recipients(targets: Sequence[Target]) -> None:
    """Limit the recipients. Each gets a copy of its target, and all must fit into one state."""
    singles = [single for target in targets for single in target.split()]
    if len(singles) > MAX_LIST_LENGTH:
        problem = f"has more than {MAX_LIST_LENGTH} recipients"
    elif sum(len(single.model_dump_json(exclude_defaults=True)) for single in singles) > MAX_COPIED_LENGTH:
        problem = f"is longer than {MAX_COPIED_LENGTH:,} characters when written out for each recipient"
    else:
        return
    raise InvalidInputError(f"notify {problem}; use a mailing list", "notify")


class Extra(Section):
    detect_mode: Choice[Literal["1", "2"]] = Field(
        default="1", description="1 (the default) alerts when the text changes, 2 when a word shows up."
    )
    detect_word: Annotated[tuple[Text, ...], BeforeValidator(_split_words)] = Field(
        default=(), description="The words for detectMode 2: a list, or text split at commas and semicolons."
    )
    alert_provider: Annotated[Text, AfterValidator(provider_named)] | None = Field(
        default=None, description="The provider of one more target, such as email, webhook or phone."
    )
    alert_target: Text | None = Field(
        default=None, description="That target's address. For mail, the default is the owner's."
    )
    alert_debounce: Pause = Field(
        default=0,
        description="After an alert, the next waits this long, such as 10m; digits are milliseconds.",
    )
    alias: Text = Field(default="", description="The task's name, in subjects and commands.")
    min_length: Number[Annotated[int, Field(ge=0, le=2**31)]] = Field(
        default=0, description="A shorter text is a failed check."
    )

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


class WatchTask(ExtractionFields, RequestFields, BrowserFields, FocusFields, defer_build=False):
    """One thing to watch. Its base classes hold the fields that go into its definition."""

    # The base classes are never validated by themselves, so they defer the building of their validators.

    key: _Key = Field(
        alias="_id",
        description="The task's lasting id: a string, an integer or an ObjectId. Generated if left out.",
    )
    user_key: _Key | None = Field(
        default=None, alias="userId", description="The id of the user who owns the task."
    )
    site: SiteField = Field(
        default=None, description="Watch every page at or below pageURL: true, or {include, exclude, limit}."
    )
    cron_syntax: OneOrMore[Annotated[str, AfterValidator(require_cron)]] = Field(
        default=(),
        description="A cron line of five fields, or six with the seconds first; or a list of such lines.",
    )
    every: Every | None = Field(
        default=None,
        description="Instead of cronSyntax: an interval such as 90m, or times such as weekdays at 09:00. "
        "With neither: 1h.",
    )
    timezone: Annotated[str, AfterValidator(require_zone)] = Field(
        default="UTC",
        description="The zone of cron lines and times, such as Europe/Berlin. Default: PAGEBELL_TIMEZONE.",
    )
    end_time: _Instant = Field(
        default=None,
        description="No scheduled check runs after this time: ISO 8601 text, epoch milliseconds or a date.",
    )
    paused: bool = Field(default=False, description="A paused task is not checked.")
    worker_id: Text | None = Field(
        default=None, description="Only the scheduler of this name plans the task."
    )
    pptr_id: Text | None = Field(default=None, description="Only workers of this name check the task.")
    after: Text | None = Field(
        default=None, description="The id of a task whose changes also trigger a check of this one."
    )
    filter_sets: OneOrMore[Text] = Field(
        default=(), description="Names of shared sets of remove and ignore rules."
    )
    max_attempts: Number[Annotated[int, Field(ge=1, le=100)]] = Field(
        default=3, description="Tries of one check. Default: 3."
    )
    priority: Choice[Literal["high", "medium", "low"]] = Field(
        default="medium", description="Who goes first when the workers are busy. Default: medium."
    )
    notify: OneOrMore[Target] = Field(
        default=(), description="Where alerts go, such as mailto:you@example.com. Default: PAGEBELL_NOTIFY."
    )
    when: Rule | None = Field(
        default=None, description="Which changes are worth an alert. Default: all of them."
    )
    confirm: Annotated[Pause, BeforeValidator(_wait_if_true, StrictBool | Pause)] | None = Field(
        default=None, description="Check again before a change counts: true, or how long to wait first."
    )
    quiet_hours: Hours | None = Field(
        default=None, description="Alerts wait during these hours, such as 22:00-07:00."
    )
    snooze_until: _Instant = Field(default=None, description="Alerts wait until this time. Checks go on.")
    digest: DigestTimes | None = Field(
        default=None,
        description="Alerts wait and go out as one message: at 08:00, on monday 08:00, or by a cron line.",
    )
    model_summary: bool = Field(
        default=False, description="A language model sums up each change that alerts, in one line."
    )
    keep_pages: bool = Field(
        default=False,
        description="Store the page of every check, so that replay can try other selectors on it.",
    )
    tags: OneOrMore[Text] = Field(default=(), description="Labels to find the task by.")
    extra: Extra = Field(
        default=Extra(), description="The task's name, its watched words, and more settings for alerts."
    )

    @model_validator(mode="before")
    @classmethod
    def _bound_targets(cls, fields: Fields) -> Fields:
        """Limit the size of the targets before they are read, because templates are slow to parse."""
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
        if self.site and (self.method not in (None, "GET") or self.body is not None):
            raise InvalidInputError("a site's pages are read with GET; remove method and body", "site")
        if self.next_page and (other := "site" if self.site else self.visual and "visual"):
            raise InvalidInputError(f"nextPage and {other} do not go together; remove one", "nextPage")
        rules = list(filter(None, (self.when, *(each.when for each in self.notify))))
        require_known_fields(rules, [name for name, _ in self.item_fields])
        if not self.price:
            refuse_price_conditions(rules)
        _bound_recipients([each for each in self.notify if each.provider == EMAIL or len(each.split()) > 1])
        self._instant("endTime", self.end_time)
        self._instant("snoozeUntil", self.snooze_until)
        return self

    def _instant(self, name: str, value: object) -> int | None:
        """Read a time. One that names no zone is in the task's zone."""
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
        if isinstance(self.every, str):
            return Schedule((self.every,), DEFAULT_INTERVAL, self.timezone, end, self.key)
        return Schedule(self.cron_syntax, self.every or DEFAULT_INTERVAL, self.timezone, end, self.key)

    @cached_property
    def definition(self) -> Definition:
        """Build the definition. A field of a part that has no place in it raises TypeError."""
        parts = self.request_part() | self.browser_part() | self.extraction_part() | self.rules_part()
        return Definition(**parts, min_length=self.extra.min_length, keep_pages=self.keep_pages)

    def rules_part(self) -> dict[str, Any]:
        """Return the rules of the task and of its targets as a definition holds them."""
        return self.values_of(FocusFields) | {
            "words": self.extra.detect_word if self.extra.detect_mode == "2" else (),
            "when": self.when,
            "target_rules": tuple({each.when.route: each.when for each in self.notify if each.when}.values()),
        }

    @property
    def fingerprint(self) -> str:
        return self.definition.fingerprint


def parse_task(fields: Fields, default_zone: str) -> WatchTask:
    """Validate a task. Raise InvalidInputError with a sentence that names the field and the fix."""
    if UNDECODABLE in fields:
        raise InvalidInputError(
            f"the stored document cannot be decoded ({fields[UNDECODABLE]}); "
            "replace it from the program that wrote it, or remove the task"
        )
    zone = default_zone if is_blank(fields.get("timezone")) else fields["timezone"]
    try:
        return WatchTask.model_validate({**fields, "timezone": zone})
    except ValidationError as error:
        raise refusal(error) from None


def read_task(document: TaskDocument, default_zone: str) -> WatchTask | InvalidInputError:
    """Return the task or its error, for batches in which one bad document must not stop the rest."""
    try:
        return parse_task(document.fields, default_zone)
    except InvalidInputError as error:
        return error
    except Exception as error:  # Other programs can store types that no validator expects.
        return InvalidInputError(f"the task cannot be read: {error!r}")

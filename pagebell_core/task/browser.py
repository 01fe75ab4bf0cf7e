"""The fields of a task that say what the browser does on its page."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    model_validator,
)

from pagebell_content.record import Record
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import Choice, OneOrMore, Section
from pagebell_core.task.rule import Amount
from pagebell_core.task.steps import STEPS_INPUT, Step, parse_steps, require_element
from pagebell_core.validation import require_web_url

Steps = Annotated[tuple[Step, ...], PlainValidator(parse_steps, STEPS_INPUT)]


class Login(Record, frozen=True, kw_only=True):
    url: str
    steps: tuple[Step, ...]
    logged_in: str
    """A selector that the watched page matches only for someone who is logged in."""


class Visual(Section):
    """Screenshots are compared as well as texts."""

    model_config = ConfigDict(extra="forbid")

    tolerance: Amount = Field(
        default="100",
        description="How many pixels (100, the default), or which share of them (1%), may differ.",
    )
    mask: OneOrMore[Annotated[str, AfterValidator(require_element)]] = Field(
        default=(), description="Selectors of what is painted over."
    )


def _visual(value: object) -> object:
    return {True: {}, False: None}[value] if isinstance(value, bool) else value


class LoginFields(Section):
    url: Annotated[str, AfterValidator(require_web_url)] = Field(description="The address of the login page.")
    steps: Steps = Field(description="What to do there.")
    logged_in: Annotated[str, AfterValidator(require_element)] = Field(
        description="A selector that the watched page matches only for someone who is logged in."
    )

    @model_validator(mode="before")
    @classmethod
    def _require_object(cls, fields: object) -> object:
        # Pydantic's own message would repeat the value, and with it a password.
        if not isinstance(fields, dict):
            raise InvalidInputError("write it as an object with url, steps and loggedIn")
        return fields


class BrowserFields(Section):
    mode: Choice[Literal["simp", "geek"]] = Field(
        default="simp",
        description="simp (the default) loads and selects; geek first runs login and steps in the browser.",
    )
    steps: Steps = Field(
        default=(),
        description="What to do on the page before it is read, such as {click: '#more'}. Needs mode geek.",
    )
    login: LoginFields | None = Field(
        default=None, description="How to log in, and how to tell that it worked. Needs mode geek."
    )
    visible_only: bool = Field(default=False, description="Leave out hidden text. Uses the browser.")
    load_images: bool = Field(default=False, description="Let the browser load images, fonts and media.")
    visual: Annotated[Visual | None, BeforeValidator(_visual, StrictBool | Visual)] = Field(
        default=None, description="Compare screenshots as well: true, or options. Uses the browser."
    )

    @model_validator(mode="after")
    def _require_geek(self) -> Self:
        if self.mode != "geek" and (self.steps or self.login):
            field = "steps" if self.steps else "login"
            raise InvalidInputError(f'{field} would not run in mode "simp"; set mode to "geek"', field)
        return self

    @property
    def needs_browser(self) -> str | None:
        """The field that plain HTTP cannot honour, if there is one."""
        if self.mode == "geek":
            return 'mode "geek"'
        return "visibleOnly" if self.visible_only else "visual" if self.visual else None

    def browser_part(self) -> dict[str, Any]:
        """Return these fields as a definition holds them."""
        part = self.values_of(BrowserFields)
        part["geek"] = part.pop("mode") == "geek"
        part["login"] = self.login and Login(**self.login.values_of(LoginFields))
        part["load_images"] = self.load_images or self.visual is not None
        return (part | {"engine": "browser"}) if self.needs_browser else part

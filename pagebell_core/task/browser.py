"""What the browser does on a page: as a task document writes it, and as a check carries it."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, PlainValidator, model_validator

from pagebell_content.record import Record
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import Choice, OneOrMore, Section
from pagebell_core.task.rule import Amount
from pagebell_core.task.steps import Step, parse_steps, require_element
from pagebell_core.validation import require_web_url

Steps = Annotated[tuple[Step, ...], PlainValidator(parse_steps)]


class Login(Record, frozen=True, kw_only=True):
    url: str
    steps: tuple[Step, ...]
    logged_in: str
    """A selector that the watched page matches only for someone who is logged in."""


class Visual(Section):
    """Screenshots are compared as well as texts."""

    model_config = ConfigDict(extra="forbid")

    tolerance: Amount = "100"
    """Pixels, or a share of the picture, that may differ."""
    mask: OneOrMore[Annotated[str, AfterValidator(require_element)]] = ()


def _visual(value: object) -> object:
    return {True: {}, False: None}[value] if isinstance(value, bool) else value


class LoginFields(Section):
    url: Annotated[str, AfterValidator(require_web_url)]
    steps: Steps
    logged_in: Annotated[str, AfterValidator(require_element)]

    @model_validator(mode="before")
    @classmethod
    def _require_object(cls, fields: object) -> object:
        # Pydantic's own message would repeat the value, and with it a password.
        if not isinstance(fields, dict):
            raise InvalidInputError("write it as an object with url, steps and loggedIn")
        return fields


class BrowserFields(Section):
    mode: Choice[Literal["simp", "geek"]] = "simp"
    steps: Steps = ()
    login: LoginFields | None = None
    visible_only: bool = False
    load_images: bool = False
    visual: Annotated[Visual | None, BeforeValidator(_visual)] = None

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

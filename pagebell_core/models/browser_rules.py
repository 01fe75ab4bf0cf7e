"""What the browser does on a page: as a task document writes it, and as a check carries it."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, model_validator

from pagebell_core.errors import InvalidInputError
from pagebell_core.models.fields import Choice, OneOrMore, Section
from pagebell_core.models.record import Record
from pagebell_core.models.rule import Amount
from pagebell_core.models.steps import Step, parse_steps, require_element
from pagebell_core.validation import require_web_url

Steps = Annotated[tuple[Step, ...], BeforeValidator(parse_steps)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Login(Record):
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


@dataclass(frozen=True, kw_only=True)
class BrowserRules(Record):
    geek: bool = False
    steps: tuple[Step, ...] = ()
    login: Login | None = None
    visible_only: bool = False
    load_images: bool = False
    visual: Visual | None = None

    @property
    def needs_browser(self) -> str | None:
        """The field that plain HTTP cannot honour, if there is one."""
        fields = {'mode "geek"': self.geek, "visibleOnly": self.visible_only, "visual": self.visual}
        return next((name for name, value in fields.items() if value), None)

    @property
    def view(self) -> object:
        """What the browser shows of the page. A new one starts a new baseline."""
        if not (self.steps or self.login or self.visible_only):
            return None
        login = self.login and [self.login.url, _route(self.login.steps)]
        return [_route(self.steps), login, self.visible_only]

    @property
    def steps_have_effects(self) -> bool:
        """Whether a check may change something on the site."""
        return self.login is not None or any(step.has_effects for step in self.steps)


def _route(steps: tuple[Step, ...]) -> list[list[str | None]]:
    """Where steps lead. Giving them more time leads to the same page, and so keeps the baseline."""
    return [[step.action, step.selector, step.value] for step in steps if not step.is_pause]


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

    def browser_rules(self) -> BrowserRules:
        login = self.login
        return BrowserRules(
            geek=self.mode == "geek",
            steps=self.steps,
            login=Login(url=login.url, steps=login.steps, logged_in=login.logged_in) if login else None,
            visible_only=self.visible_only,
            load_images=self.load_images or self.visual is not None,
            visual=self.visual,
        )

"""The part of a task that decides what a check fetches and what its text means."""

from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from pagebell_content.hashing import fingerprint, sha256
from pagebell_content.options import Corrections, ExtractOptions
from pagebell_core.masking import names_a_credential
from pagebell_core.task.browser import Login, Step, Visual
from pagebell_core.task.request import DEFAULT_TIMEOUT, Method, Pairs
from pagebell_core.task.rule import Rule

Engine = Literal["browser", "http"]
Focus = Literal["content", "page"]


class Definition(ExtractOptions, frozen=True, kw_only=True, dict=True):
    # The request. The URL, the body, the proxy and every value may refer to secrets of the worker.
    url: str
    method: Method = "GET"
    body: str | None = None
    headers: Pairs = ()
    cookies: Pairs = ()
    basic_auth: tuple[str, str] | None = None
    proxy: str | None = None
    timeout: int = DEFAULT_TIMEOUT
    verify_tls: bool = True
    accept_status: tuple[int, ...] = ()
    """Statuses that count as content, besides 2xx."""
    robots: bool = False
    engine: Literal["auto", "browser", "http"] = "auto"

    # What the browser does.
    geek: bool = False
    steps: tuple[Step, ...] = ()
    login: Login | None = None
    visible_only: bool = False
    load_images: bool = False
    visual: Visual | None = None

    # What the text means.
    min_length: int = 0
    words: tuple[str, ...] = ()
    """With words, their appearance alerts and other changes do not."""
    when: Rule | None = None
    target_rules: tuple[Rule, ...] = ()
    """The different rules of the targets that have their own."""
    keep_pages: bool = False
    focus: Focus = "page"
    matters: tuple[str, ...] = ()
    furniture: tuple[str, ...] = ()

    @cached_property
    def fingerprint(self) -> str:
        return sha256(self.pack())

    @cached_property
    def fingerprint_without_rules(self) -> str:
        return sha256(replace(self, **_NO_RULES).pack())

    @cached_property
    def source(self) -> str:
        """A fingerprint of where the text comes from. A new source starts a new baseline."""
        paging = [self.next_page] if self.next_page else []
        return fingerprint(self.resource, self.view, self.selection, *paging)

    @property
    def resource(self) -> object:
        """Identify the page that is asked for. A renewed credential asks for the same page."""
        named = sorted(
            (name.lower(), "" if names_a_credential(name) else value)
            for name, value in (*self.headers, *self.cookies)
        )
        user = self.basic_auth and self.basic_auth[0]
        proxy = self.proxy and self.proxy.rpartition("@")[2].rpartition("://")[2]
        variant = (self.request_has_effects and self.method, self.body, named, user, proxy)
        return (self.url, variant) if any(variant) else self.url

    @property
    def view(self) -> object:
        """Identify what the browser does before it reads the page."""
        if not (self.steps or self.login or self.visible_only):
            return None
        login = self.login and [self.login.url, _route(self.login.steps)]
        return [_route(self.steps), login, self.visible_only]

    @property
    def has_effects(self) -> bool:
        """Whether a check may change something on the site."""
        return self.request_has_effects or self.steps_have_effects

    @property
    def request_has_effects(self) -> bool:
        return self.method != "GET"

    @property
    def steps_have_effects(self) -> bool:
        return self.login is not None or (bool(self.steps) and any(step.has_effects for step in self.steps))

    @property
    def allows_blank(self) -> bool:
        """A chart or a photo is enough to watch when screenshots are compared."""
        return self.visual is not None

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The task's own rule, if it has one, and those of its targets."""
        return (self.when, *self.target_rules) if self.when else self.target_rules

    @property
    def corrections(self) -> Corrections:
        return Corrections(self.matters, self.furniture)

    @property
    def masks(self) -> tuple[str, ...]:
        """The selectors of what a screenshot leaves out."""
        return (*self.visual.mask, *self.remove) if self.visual else ()


EXTRACTION_FIELDS = tuple(
    name
    for name in (*ExtractOptions.__struct_fields__, "visual", "min_length", "keep_pages")
    if name not in ("next_page", "max_pages")
)
"""The fields that decide what is read from a page, and what is kept of it."""
RULE_FIELDS = ("words", "when", "target_rules", "focus", "matters", "furniture")
"""The fields that decide which texts are worth an alert. A worker does not read them."""
_NO_RULES = {name: getattr(Definition(url=""), name) for name in RULE_FIELDS}
REQUEST_FIELDS = tuple(
    name for name in Definition.__struct_fields__ if name not in EXTRACTION_FIELDS + RULE_FIELDS
)
"""Definitions that agree in these fields fetch the same page, however they read it."""


def _route(steps: tuple[Step, ...]) -> list[list[str | None]]:
    """Return the steps without their times. More time leads to the same page, so it keeps the baseline."""
    return [
        [step.action, step.selector, step.value, *([str(step.repeat)] if step.repeat else [])]
        for step in steps
        if not step.is_pause
    ]

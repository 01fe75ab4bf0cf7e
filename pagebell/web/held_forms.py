"""Keep a form that arrives without a login, or from an earlier one, and send it again after the login.

The form travels in the pages, so a stranger stores nothing on the server.
"""

import hmac
from typing import Self

import msgspec
from fastapi import Request, Response
from msgspec import Struct

from pagebell.web.access import form_owner
from pagebell.web.paths import address_asked, local_address, route_path
from pagebell.web.render import page, redirect
from pagebell_core.errors import InvalidInputError


class PostedForm(Struct, frozen=True):
    """A form of the dashboard, as a browser sent it."""

    address: str
    fields: list[tuple[str, str]]
    has_own_origin: bool
    """Whether the browser vouched that the form came from the dashboard."""

    @classmethod
    def of(cls, request: Request, fields: list[tuple[str, str]]) -> Self:
        # A foreign origin has been refused by now.
        return cls(address_asked(request), fields, "origin" in request.headers)

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            return msgspec.json.decode(text, type=cls)
        except ValueError:
            raise InvalidInputError("the form that waited for the login cannot be read", "held") from None

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def value(self, name: str) -> str:
        return dict(self.fields).get(name, "")

    def is_current(self, request: Request) -> bool:
        """Say whether the form was made under the session that sends it."""
        return hmac.compare_digest(self.value("csrf").encode(), request.state.csrf.encode())


def hold_form(request: Request, form: PostedForm) -> Response | None:
    """Answer a form that cannot be carried out under this session. Return None for any other."""
    actor, path = request.state.actor, route_path(request)
    if actor is None and path == "/logout":
        return redirect(request, "/login", "You are logged out.")
    if actor is None and path != "/login":
        blank = {"next": "/", "email": "", "problem": "", "possible": request.state.has_accounts}
        return page(request, "login.html", 401, held=form.to_json(), **blank)
    # A form that is out of date a second time comes from a browser that keeps no cookies.
    if form.is_current(request) or form.value("resent"):
        return None
    if actor and path == "/login":  # Another tab has logged in meanwhile.
        if held := form.value("held"):
            waiting = PostedForm.from_json(held)
            vouched = waiting.has_own_origin and form.has_own_origin
            return resend_page(request, PostedForm(waiting.address, waiting.fields, vouched))
        notice = f"You are logged in already, as {actor.email}." if actor.email else None
        return redirect(request, local_address(form.value("next")), notice)
    return resend_page(request, form)


def resend_page(request: Request, form: PostedForm) -> Response:
    """Offer a form again under the current session. It goes by itself only if the same user filled it in."""
    is_own = form.value("form_id").partition(".")[0] == form_owner(request.state.actor)
    return page(
        request,
        "resend.html",
        address=local_address(form.address),
        fields=[(name, value) for name, value in form.fields if name not in ("csrf", "resent")],
        automatic=is_own and form.has_own_origin,
    )

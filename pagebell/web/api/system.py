"""The routes that say who is asking and how Pagebell is doing."""

from typing import Literal

from fastapi import APIRouter, Request

from pagebell.operations.json_output import public_status
from pagebell.operations.system.status import measure
from pagebell.web.access import Acting, Administering
from pagebell.web.api.common import ApiModel, Time
from pagebell.web.backend import Serving
from pagebell_core.ids import id_text
from pagebell_core.records.heartbeat import Role
from pagebell_core.version import VERSION

router = APIRouter(tags=["System"])


class Caller(ApiModel):
    user_id: str | None
    """Null while there is no account."""
    email: str | None
    role: Literal["admin", "member"]
    read_only: bool
    """Whether the token opens only GET."""
    version: str
    """Pagebell's."""


class Figure(ApiModel):
    value: float
    threshold: float
    ok: bool


class SlowedSite(ApiModel):
    site: str
    reason: str


class FailingTarget(ApiModel):
    target: str
    status: Literal["failing", "paused"]
    """The alerts of a paused target wait until it works."""
    error: str
    failing_since: Time | None
    last_try_time: Time | None
    last_delivery_time: Time | None


class Process(ApiModel):
    role: Role
    name: str | None
    host: str
    pid: int
    browser: bool
    slots: int
    busy: int
    seen_time: Time


class Status(ApiModel):
    """As `pagebell status --json` prints it."""

    ok: bool
    figures: dict[str, Figure]
    problems: list[str]
    failing_targets: list[FailingTarget]
    queues: dict[str, int]
    sites: list[SlowedSite]
    processes: list[Process]


@router.get("/me")
async def get_caller(request: Request, context: Acting) -> Caller:
    """Whose token this is."""
    actor = context.actor
    return Caller(
        user_id=actor.user_key and id_text(actor.user_key),
        email=actor.email,
        role="admin" if actor.is_admin else "member",
        read_only=request.state.read_only,
        version=VERSION,
    )


@router.get("/status")
async def get_status(context: Administering, backend: Serving) -> Status:
    """Whether checks and alerts keep up. For admins. The answer is a 200 even where `ok` is false."""
    return Status.model_validate(public_status(await measure(context, backend.bus, {})))

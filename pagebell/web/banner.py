"""Load the failing targets and the reached quotas that every page of the dashboard shows at its top."""

from fastapi import Request

from pagebell.web.backend import Serving
from pagebell_core.alerting.target_statuses import failing_targets
from pagebell_core.quotas import quota_notices


async def load_banner(request: Request, backend: Serving) -> None:
    """Put the reader's own failing targets into `request.state`. An admin finds members' under System."""
    if (actor := request.state.actor) is not None:
        found = await failing_targets(backend.context.store, actor.scope)
        request.state.failing_targets = [each for each in found if each.member == actor.scope]
        if actor.scope:
            context = backend.context
            notices = await quota_notices(context.store, context.settings, [actor.scope], context.clock())
            request.state.quota_notices = notices[actor.scope]

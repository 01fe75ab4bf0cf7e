"""The command `mcp`, which an assistant starts and talks to on standard input and output."""

import os
import signal
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Option

from pagebell.cli.runtime import with_settings
from pagebell.operations.accounts.tokens import holder_of
from pagebell.operations.accounts.users import actor_of
from pagebell.operations.context import Context, open_context
from pagebell.operations.preview.pool import close_previews
from pagebell.web.mcp.server import ToolCaller, serve_stdio
from pagebell_core.errors import ForbiddenError
from pagebell_core.settings import Settings, read_env_file
from pagebell_core.store.settings_loading import refresh_settings

TOKEN = "PAGEBELL_TOKEN"


def mcp(
    read_only: Annotated[bool, Option("--read-only", help="Offer only the tools that read.")] = False,
) -> None:
    """Acts as the operator, or as the user whose API token is in PAGEBELL_TOKEN."""

    async def serve(settings: Settings) -> None:
        # A thread waits for standard input, and would keep an interrupted process alive.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        secret = {**read_env_file(Path(".env")), **os.environ}.get(TOKEN)
        async with open_context(settings) as context:
            try:
                await serve_stdio(partial(_identify, context, secret, read_only))
            finally:
                await close_previews()

    with_settings(serve, service=True)


async def _identify(context: Context, secret: str | None, read_only: bool) -> ToolCaller:
    """An empty token is refused like a wrong one, so that an unset variable does not widen the rights."""
    await refresh_settings(context.store, context.settings)
    if secret is None:
        return ToolCaller(context, read_only)
    if (held := await holder_of(context, secret.strip(), "api")) is None:
        raise ForbiddenError(
            f"the token in {TOKEN} is unknown or revoked; make one with `pagebell tokens add`"
        )
    user, token = held
    return ToolCaller(replace(context, actor=actor_of(user)), read_only or token.read_only)

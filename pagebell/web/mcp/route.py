"""The route `/mcp`, which loads the SDK at its first request."""

import asyncio
import importlib

from fastapi import APIRouter, Request, Response
from starlette.types import Message, Receive, Scope, Send

from pagebell.operations.context import Context
from pagebell.web.access import Acting
from pagebell.web.paths import MCP

router = APIRouter()


class _SdkResponse(Response):
    """Lets the SDK answer a request whose body has been read, under the dashboard's limits."""

    def __init__(self, context: Context, read_only: bool, request_body: bytes) -> None:
        super().__init__()
        self._context, self._read_only = context, read_only
        self._unread: list[Message] = [{"type": "http.request", "body": request_body}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # On a thread, so that checks never wait for the imports.
        await asyncio.to_thread(importlib.import_module, "pagebell.web.mcp.server")
        from pagebell.web.mcp.server import ToolCaller, serve_request

        async def receive_again() -> Message:
            return self._unread.pop() if self._unread else await receive()

        await serve_request(ToolCaller(self._context, self._read_only), scope, receive_again, send)


@router.post(MCP)
async def answer_mcp(request: Request, context: Acting) -> Response:
    return _SdkResponse(context, request.state.read_only, await request.body())

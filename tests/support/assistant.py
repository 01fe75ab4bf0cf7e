"""The official MCP client, connected as an assistant's would be."""

import json
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from tests.support.deployment import COMMAND


class Assistant:
    def __init__(self, client):
        self.client = client

    async def answer(self, tool, failed=False, **arguments):
        result = await self.client.call_tool(tool, arguments)
        [self.last_text] = [block.text for block in result.content]
        assert result.is_error == failed, self.last_text
        assert json.loads(self.last_text) == result.structured_content
        return result.structured_content

    async def __call__(self, tool, **arguments):
        return (await self.answer(tool, **arguments))["untrusted"]

    async def error(self, tool, **arguments):
        return (await self.answer(tool, failed=True, **arguments))["untrusted"]["error"]

    async def pages(self, tool, **arguments):
        """Follow the cursor or the offset to the end."""
        found = [await self.answer(tool, **arguments)]
        for given, taken in {"nextCursor": "cursor", "nextOffset": "offset"}.items():
            while following := found[-1].get(given):
                found.append(await self.answer(tool, **arguments, **{taken: following}))
        return [each["untrusted"] for each in found]

    async def tools(self):
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}


@asynccontextmanager
async def over_http(url, token=None, app=None, mode="auto"):
    """With `app`, the requests stay in this process."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    transport = httpx2.ASGITransport(app) if app else None
    async with (
        httpx2.AsyncClient(headers=headers, transport=transport, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield Assistant(client)


@asynccontextmanager
async def over_stdio(deployment, token=None, flags=(), command=COMMAND):
    server = StdioServerParameters(
        command=command[0],
        args=[*command[1:], "mcp", *flags],
        env=deployment.environment(token=token),
        cwd=deployment.folder,
    )
    with (deployment.folder / "mcp.log").open("a") as log:
        async with Client(stdio_client(server, log)) as client:
            yield Assistant(client)

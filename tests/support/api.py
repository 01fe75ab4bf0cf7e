"""A client of the REST API that checks every answer against the OpenAPI document."""

from functools import cache

import schemathesis

from pagebell.operations.accounts.tokens import create_token
from pagebell.web.api.reference import openapi
from pagebell.web.paths import API


@cache
def description():
    return schemathesis.openapi.from_dict(openapi())


class Api:
    def __init__(self, client, token=None):
        self._client = client
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    @classmethod
    async def of(cls, web, account):
        """Make a client that has a token of this account, and not its cookie."""
        _, token = await create_token(account.context, account.user, "test")
        return cls(web.visitor(), token)

    async def send(self, method, path, body=None, /, *, expect=200, content=None, **query):
        response = await self._client.request(
            method, API + path, json=body, content=content, params=query, headers=self._headers
        )
        assert response.status_code == expect, response.text
        operation = description().find_operation_by_path(method, path)
        assert str(expect) in operation.definition.raw["responses"]
        operation.validate_response(response)
        return response

    async def get(self, path, **options):
        return (await self.send("GET", path, **options)).json()

    async def post(self, path, body=None, **options):
        return (await self.send("POST", path, body, **options)).json()

    async def create(self, **fields):
        return await self.post("/tasks", {"pageURL": "https://shop.example/", **fields}, expect=201)

    async def refusal(self, method, path, body=None, expect=422, **options):
        return (await self.send(method, path, body, expect=expect, **options)).json()["error"]

    async def pages(self, path, method="GET", body=None, **query):
        pages, cursor = [], {}
        while True:
            page = (await self.send(method, path, body, **query, **cursor)).json()
            pages.append(page["items"])
            if page["nextCursor"] is None:
                return pages
            cursor = {"cursor": page["nextCursor"]}

    async def all(self, path, **query):
        return [item for page in await self.pages(path, **query) for item in page]

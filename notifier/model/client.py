"""Put a prompt to an OpenAI-compatible server, within the operator's limits."""

import asyncio
import json
from urllib.parse import urlsplit

import httpx
from msgspec.structs import replace

from notifier.model.prompt import UNREADABLE, ModelError, ModelPrompt
from pagebell_core.clock import SECOND, Clock, format_duration, to_datetime
from pagebell_core.logs import log
from pagebell_core.records.model import ModelReport, ModelUsage
from pagebell_core.settings import Settings, is_loopback
from pagebell_core.store.ports import Store
from pagebell_core.validation import zone_named
from pagebell_core.version import VERSION

MAX_ANSWER_BYTES = 256 * 1024
USAGE = "requests"


class ModelClient:
    def __init__(self, store: Store, settings: Settings, clock: Clock) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self.is_slow = False
        """The last request to end ran out of time."""

    async def ask(self, prompt: ModelPrompt, owner: str | None, replay: bool = False) -> ModelReport:
        """Make one request for a task of this owner. Only a fault of the store raises."""
        try:
            is_member = bool(owner and await self._store.users.restricted([owner]))
            self._require_allowed(prompt, is_member)
            await self._spend(is_member or replay)
            report = prompt.read(await self._complete(prompt), self._settings.model or "")
        except ModelError as error:
            report = prompt.failed(str(error))
        if report.error and self._settings.model_url:
            log.warning("the model gave no usable answer", cause=report.error)
        return report

    def _require_allowed(self, prompt: ModelPrompt, is_member: bool) -> None:
        if not (self._settings.model_url and self._settings.model):
            raise ModelError("no model is set")
        if is_member and not self._settings.model_members:
            raise ModelError("the operator does not let members use it")
        if not (prompt.diff.added or prompt.diff.removed):
            raise ModelError("no text changed")

    async def _spend(self, is_secondary: bool) -> None:
        """Count a request before it is made. Members and replays leave half of the budget to the operator."""
        table, budget = self._store.model_usage, self._settings.model_budget
        day = to_datetime(self._clock(), zone_named(self._settings.timezone)).date().isoformat()
        saved = False
        while not saved:
            usage = (await table.load([USAGE])).get(USAGE) or ModelUsage(id=USAGE)
            if usage.day < day:
                usage = replace(usage, day=day, requests=0, secondary=0)
            if usage.requests >= budget:
                raise ModelError(f"its daily budget of {budget:,} is used up")
            if is_secondary and 2 * usage.secondary >= budget:
                raise ModelError("members and replays have used their half of its daily budget")
            spent = replace(usage, requests=usage.requests + 1, secondary=usage.secondary + is_secondary)
            saved = bool(await table.save([spent]))

    async def _complete(self, prompt: ModelPrompt) -> str:
        """Return the text of the answer. No error repeats the server's words, which may hold the key."""
        limit, timed_out = self._settings.model_timeout, False
        try:
            async with asyncio.timeout(limit / SECOND):
                body = await self._post(prompt)
            content = json.loads(body)["choices"][0]["message"]["content"]
        except TimeoutError:
            timed_out = True
            raise ModelError(f"it did not answer within {format_duration(limit)}") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError):
            raise ModelError("it cannot be reached") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ModelError(UNREADABLE) from None
        finally:
            self.is_slow = timed_out
        if not isinstance(content, str):
            raise ModelError(UNREADABLE)
        return content

    async def _post(self, prompt: ModelPrompt) -> bytes:
        settings, body = self._settings, b""
        base = urlsplit(settings.model_url or "")
        path = base.path.rstrip("/").removesuffix("/chat/completions")
        url = base._replace(path=f"{path}/chat/completions").geturl()
        request = prompt.request(settings.model or "")
        headers = {"User-Agent": f"Pagebell/{VERSION}", "Accept-Encoding": "identity"}
        if settings.model_key:
            headers["Authorization"] = f"Bearer {settings.model_key}"
        # Making a client loads the certificates, which would hold up the alerts of this process.
        client = await asyncio.to_thread(
            httpx.AsyncClient, headers=headers, timeout=None, trust_env=not is_loopback(base.hostname or "")
        )
        async with client, client.stream("POST", url, json=request) as response:
            if response.status_code != 200:
                raise ModelError(f"its server answered HTTP {response.status_code}")
            async for chunk in response.aiter_raw():
                if len(body := body + chunk) > MAX_ANSWER_BYTES:
                    raise ModelError(UNREADABLE)
        return body

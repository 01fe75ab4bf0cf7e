"""A member with one of everything that a member can have."""

import io
import json
import secrets
from string import Template

from msgspec.structs import replace
from PIL import Image

from pagebell.operations.accounts.tokens import create_token, token_id
from pagebell.operations.alerts.channels import list_channels, put_channel
from pagebell.operations.tasks.editing import add_task, validate
from pagebell.picker.kept_pages import fetch_and_keep
from pagebell_content.discovery.scope import SiteScope
from pagebell_core.ids import id_text
from pagebell_core.page_keys import page_key
from pagebell_core.records.check import SelectorRepair
from pagebell_core.records.dead_letter import DeadLetter, Rejection
from pagebell_core.records.site_state import PageState, PageVisit
from pagebell_core.store.blob_loading import blob_of
from pagebell_core.store.commit import change_states

HOST = "site.example"
TEXT = "<h1>Harbour</h1><p>The ferry leaves at nine.</p>"


class Belongings:
    """`mark` is in all that is private: the task's name, tags, texts and target, the letters, the token."""

    def __init__(self, web, site):
        self._web, self._store, self._site = web, web.store, site
        self.name, self.mark = secrets.token_hex(4), f"private{secrets.token_hex(4)}"
        self.url = f"http://{HOST}:{site.port}/{self.name}"

    async def gather(self):
        self.visitor = await self._web.as_member(f"{self.name}@example.com")
        context = self.visitor.context
        self._site.serve(f"/{self.name}", f"<p>{self.mark}")
        self._site.serve(f"/{self.name}/hook", "")
        self.fields = {"pageURL": self.url, "engine": "http", "cronSyntax": "0 0 1 7 *"}
        private = {
            "extra": {"alias": self.mark},
            "tags": ["shared", self.mark],
            "notify": [f"{self.url}/hook"],
        }
        self.key = (await add_task(context, self.fields | private)).key
        first, time = [await self._check(f"{TEXT}<p id=note>{self.mark}{number}") for number in (1, 2)]
        offers = {"refused": "gone", "repair": SelectorRepair(selectors=("p",), text=self.mark)}
        await change_states(
            self._store, [self.key], lambda s: s.remember(replace(s.decision_state, **offers))
        )
        token, _ = await create_token(context, self.visitor.user, self.mark)
        await put_channel(context, self.name, [f"{self.url}/hook"], {"template": self.mark})
        alert = await self._kill_alert()
        self.ids = {
            "email": self.visitor.user.email,
            "user": id_text(self.visitor.user_key),
            "reference": token_id(token),
            "url": self.url,
            "task_id": id_text(self.key),
            "channel": self.name,
            "first": first,
            "since": first,
            "until": self._web.clock(),
            **await self._add_site(),
            "time": time,
            "letter_id": alert.id,
            "target": alert.target.key,
            "name": await self._add_screenshot(),
        }
        return self

    async def request(self, recipe, **instead):
        """The arguments of `client.request`."""
        method, path = recipe.route.split()
        spelled = json.dumps({"method": method, "url": path.replace("{", "${"), **recipe.sends})
        ids = self.ids | {"now": self._web.clock()} | instead
        if "token" in Template(spelled).get_identifiers():
            task = await validate(self.visitor.context, {"_id": "copy", **self.fields})
            ids["token"] = (await fetch_and_keep(self.visitor.context, task)).token
        return json.loads(Template(spelled).substitute(ids))

    def found_in(self, response, request):
        """An id that the request named may be repeated. Nobody else has a screenshot."""
        text = response.text + str(response.headers)
        signs = [self.mark, self.name, *(self.ids[each] for each in ("task_id", "letter_id", "name", "user"))]
        found = [sign for sign in signs if sign in text and sign not in str(request)]
        return found + ["a picture"] * response.headers.get("content-type", "").startswith("image/")

    async def snapshot(self):
        store, key, user = self._store, self.key, self.visitor.user_key
        return {
            "user": await store.users.load([user]),
            "tokens": [token.hash for token in await store.tokens.of_user(user)],
            "read marks": await store.read_marks.load([user]),
            "channels": await list_channels(self.visitor.context),
            "number of tasks": await store.listings.count_tasks(user, None, 100),
            "task": await store.tasks.load([key]),
            "site": await store.tasks.load([self.site_key]),
            "state": await store.states.load([key]),
            "history": await store.history.latest(key, 100),
            "blobs": [blob async for batch in store.blobs.stream([key], 100) for blob in batch],
            "alerts": await store.outbox.of_task(key),
            "dead letters": await store.dead_letters.load([self.name]),
            "deliveries": len(self._site.requests(f"/{self.name}/hook")),
        }

    async def _check(self, page):
        bench = self._web.bench
        bench.clock.advance(1000)
        await bench.request(self.key)
        [check] = [each for each in await bench.poll() if each.ticket.task_key == self.key]
        await bench.answer(check, page)
        return (await bench.rows(self.key))[-1].begin_time

    async def _add_site(self):
        fields = self.fields | {"pageURL": f"{self.url}/site/", "site": True, "paused": True}
        self.site_key, url = (
            (await add_task(self.visitor.context, fields)).key,
            f"{self.url}/site/{self.mark}",
        )
        visit = PageVisit(round=1, scope=SiteScope(url=fields["pageURL"]), outcome="same")
        key, page = page_key(self.site_key, url), PageState(url=url, visit=visit, presence="present")
        await change_states(self._store, [key], lambda state: replace(state, page=page))
        return {"site_id": id_text(self.site_key), "page_id": id_text(key)}

    async def _kill_alert(self):
        [entry] = await self._store.outbox.of_task(self.key)
        await self._store.outbox.save([replace(entry, status="dead", last_error=self.mark)])
        rejection = Rejection(queue="results", body=b"", reason=self.mark)
        letter = DeadLetter(id=self.name, kind="result", rejection=rejection, at=1, task_key=self.key)
        await self._store.dead_letters.save([letter])
        return entry.alert

    async def _add_screenshot(self):
        Image.frombytes("L", (8, 1), self.name.encode()).save(picture := io.BytesIO(), "PNG")
        blob = blob_of(self.key, picture.getvalue())
        await self._store.blobs.put([blob], self._web.clock())
        return blob.hash

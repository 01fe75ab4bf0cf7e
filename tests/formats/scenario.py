"""What a frozen store holds: some of every kind of record, with work under way."""

from datetime import UTC, datetime

from msgspec.structs import replace

from notifier.operator_alerts import OperatorAlerts
from pagebell.operations.accounts.tokens import create_token
from pagebell.operations.accounts.users import add_account
from pagebell.operations.alerts.channels import put_channel
from pagebell.operations.settings.editing import change_settings
from pagebell.operations.tasks.editing import remove_task
from pagebell_content.hashing import sha256
from pagebell_core.clock import HOUR
from pagebell_core.ids import Oid, id_of, id_text
from pagebell_core.records.bookkeeping import ApplyManifest
from pagebell_core.records.check import LastRendering, LoggedRequest, RequestLog, Validators
from pagebell_core.records.dead_letter import DeadLetter, Rejection
from pagebell_core.records.user import ReadMarks
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.filter_set import FilterSet
from tests.result_saver.test_site_rounds import ROOT, SiteBench
from tests.support.bench import HOOK, NOT_FOUND

EMAIL, PASSWORD = "admin@example.com", "a frozen password"
MAILED = "news"
"""The task whose alerts go by mail."""
REJECTION = Rejection(queue="results", body=b"\xff\0", reason="unreadable", deliveries=2)

_LOGIN = {
    "url": "http://127.0.0.1:1/login",
    "steps": [{"fill": "#user", "value": "me"}, {"click": "button", "optional": True, "timeout": "2s"}],
    "loggedIn": "p",
}
TASKS = {
    MAILED: {
        "cssSelector": "p",
        "notify": ["mailto:ops@example.com"],
        "extra": {"alias": "News 招聘", "minLength": 2},
        "tags": ["daily"],
        "other": {"born": datetime(1969, 7, 20, tzinfo=UTC), "größe": [1.5, None]},
    },
    1: {
        "cssSelector": ["p", "li"],
        "filterSets": "adverts",
        "ignore": [r"\d+ min ago"],
        "dropLines": ["sponsored"],
        "ignoreCase": True,
        "sortLines": True,
        "keepHtml": True,
        "keepPages": True,
        "headers": {"Accept-Language": "de"},
        "cookies": {"consent": "yes"},
        "basicAuth": "me:open sesame",
        "acceptStatus": [404],
        "timeout": "5s",
        "extra": {"alertDebounce": "9h"},
        "priority": "high",
    },
    Oid("b" * 24): {
        "cssSelector": ".price",
        "price": True,
        "when": {"falls": "5%"},
        "notify": [{"url": HOOK, "headers": {"X-Shop": "1"}, "when": {"below": 19}}],
    },
    "jobs": {"items": "li", "when": {"lines": "new"}, "digest": "23:00"},
    "word": {"extra": {"detectMode": "2", "detectWord": "Edition 2"}, "engine": "auto"},
    "posted": {"notify": ["channel:team"], "method": "POST", "body": "a=1", "quietHours": "00:00-12:00"},
    "members": {"mode": "geek", "engine": "browser", "login": _LOGIN, "steps": [{"waitText": "Edition"}]},
    "failing": {"maxAttempts": 1},
    "paused": {"paused": True, "every": "90m", "endTime": "2099-01-01"},
    "removed": {},
}
SITE, SITE_PAGES = "site", (ROOT, f"{ROOT}terms")
EDITIONS = (1, 2, 2, 3)
_LOGGED = LoggedRequest(
    target=b"\xff\0", headers=b"\1", answer=Validators(body_hash="a", etag='"1"'), method="POST", aside=5
)
_LOG = RequestLog(
    document="d",
    requests=(_LOGGED,),
    token_gaps=(9,),
    token_marks=(7,),
    headers_read=("x-total",),
    user_agent="Pagebell",
    since=1,
    expires=2,
    doubted=LastRendering(at=1, cost=300),
)


def page(edition):
    jobs = "".join(f"<li><a href='/jobs/{number}'>Job {number}</a></li>" for number in range(edition))
    return f"<p>Edition {edition}</p><b class=price>{21 - 2 * edition}.00 €</b><ul>{jobs}</ul>"


async def next_checks(bench):
    """By task id, with the clock moved on to the next hour."""
    bench.clock.now += HOUR - bench.clock.now % HOUR
    return {id_text(check.ticket.task_key): check for check in await bench.poll()}


def result_of(bench, check, edition):
    found = NOT_FOUND if id_text(check.ticket.task_key) == "failing" else page(edition)
    if check.definition.engine != "browser":
        return bench.result(check, found)
    result = bench.result(check, found, "browser")
    return replace(result, outcome=replace(result.outcome, validators=Validators(body_hash="", log=_LOG)))


async def answer(bench, checks, edition):
    assert await bench.saver.save([result_of(bench, check, edition) for check in checks.values()]) == {}


def long_text(edition):
    """A text that is long enough to be stored as a delta."""
    return "\n".join([f"Edition {edition}", *(sha256(bytes([line])) for line in range(60))])


async def _add_site(bench):
    """Leave a paused site, whose pages have several versions."""
    site = SiteBench(bench.store, scan_interval="1s")
    await site.add(_id=SITE, pageURL=ROOT, site=True, keepHtml=True, cssSelector="pre")
    for edition in (1, 2, 3):
        site.pages = {url: f"<pre>{long_text(edition)}</pre>" for url in SITE_PAGES}

        async def has_ended(rounds=edition):
            return len(await site.rows(f"s:{SITE}")) == rounds

        await site.until(has_ended)
        site.clock.now = (await site.state(f"s:{SITE}")).next_check_at
    await site.edit(f"s:{SITE}", paused=True)
    await site.saver.aclose()
    bench.clock.now = site.clock.now


async def fill(bench):
    """Returns the secret of an API token, and the checks that are under way."""
    store, context = bench.store, bench.context
    await _add_site(bench)
    admin = await add_account(context, EMAIL, PASSWORD)
    _, secret = await create_token(context, admin, "script", read_only=True)
    await store.filter_sets.save([FilterSet(id="adverts", remove=(".advert",))])
    await put_channel(context, "team", [HOOK], {"headers": {"X-Team": "1"}})
    await change_settings(context, {"timezone": "Etc/UTC"})
    for task_id, fields in TASKS.items():
        await bench.add(_id=task_id, userId=id_of(admin.key), **fields)
    await store.tasks.insert([TaskDocument("s:invalid", {"_id": "invalid", "pageURL": "nowhere"})])
    for edition in EDITIONS:
        await answer(bench, await next_checks(bench), edition)
    await remove_task(context, "s:removed")
    await store.read_marks.save([ReadMarks(id=admin.key, until="0")])
    await store.manifests.save([ApplyManifest(id="name:shop", task_keys=("s:jobs",))])
    await store.dead_letters.save([DeadLetter(id="d", kind="message", rejection=REJECTION, at=1)])
    await OperatorAlerts(store, bench.settings, bench.clock).poll()
    [sent, *_], [dead, *_] = [await store.outbox.of_task(key) for key in (f"s:{MAILED}", "s:word")]
    await store.outbox.save(
        [
            replace(sent, status="sent", attempts=1, due_at=bench.clock.now),
            replace(dead, status="dead", attempts=2, last_error="it answered 410", due_at=bench.clock.now),
        ]
    )
    return secret, await next_checks(bench)

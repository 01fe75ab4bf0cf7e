"""For every route, at least one request that reaches for what a member has. `$name` is one of their ids."""

import json
from dataclasses import dataclass, field

from tests.support.web import PASSWORD

SEES = "the owner is shown something private"
CHANGES = "the owner changes something"
ANSWERS = "the owner gets an answer that holds nothing to recognise"
ADMINS = "only an admin gets through"
REFUSED = "it is refused to anyone who is logged in"


@dataclass(frozen=True)
class Recipe:
    route: str
    proof: str
    """What shows that the request is well made, so that its failure for another member means something."""
    sends: dict = field(default_factory=dict)


def under(prefix, *recipes):
    return [Recipe(route.replace(" ", f" {prefix}"), *rest) for route, *rest in recipes]


def form(**fields):
    return {"data": fields}


def query(**parameters):
    return {"params": parameters}


def body(**fields):
    return {"json": fields}


def imported(**task):
    return form(step="import", text=json.dumps([{"pageURL": "$url/other", **task}]))


NEW = "a new long password"
BETWEEN = query(**{"from": "$first", "to": "$time"})
ACTIONS = ("check", "pause", "tag", "untag", "remove")

RECIPES = [
    *under(
        "",
        ("GET /login", ANSWERS),
        ("POST /login", REFUSED, form(email="$email", password="a guess")),
        ("POST /logout", CHANGES),
        ("GET /account", SEES),
        ("POST /account/first", REFUSED, form(email="x@example.com", password=NEW, again=NEW)),
        ("POST /account/password", CHANGES, form(email="$email", current=PASSWORD, password=NEW, again=NEW)),
        ("POST /account/tokens", CHANGES, form(email="$email", name="another")),
        ("POST /account/tokens/{reference}/revoke", CHANGES),
        ("GET /users", ADMINS),
        ("POST /users", ADMINS, form(email="x@example.com", password=NEW, role="admin")),
        ("POST /users/role", ADMINS, form(email="$email", role="admin")),
        ("POST /users/password", ADMINS, form(email="$email", password=NEW)),
        ("POST /users/remove", ADMINS, form(email="$email")),
        ("POST /users/tokens/revoke", ADMINS, form(email="$email", token="$reference")),
        ("GET /settings/quotas", ADMINS),
        ("POST /settings/quotas", ADMINS, form(member_tasks="6000")),
        ("GET /settings", ADMINS),
        ("GET /settings/mail", ADMINS),
        ("POST /settings/mail", ADMINS, form(host="mail.invalid")),
        ("POST /settings/mail/remove", ADMINS),
        ("GET /settings/targets", ADMINS),
        ("POST /settings/targets", ADMINS, form(notify="")),
        ("GET /settings/model", ADMINS),
        ("POST /settings/model", ADMINS, form(model_budget="5")),
        ("GET /settings/timezone", ADMINS),
        ("POST /settings/timezone", ADMINS, form(timezone="UTC")),
        ("GET /system", ADMINS),
        ("POST /system/dead-letters", ADMINS, form(action="discard", letter="$letter_id")),
        ("POST /system/dead-letters/all", ADMINS, form(action="discard", until="$now")),
        ("GET /", SEES),
        ("GET /", SEES, query(unread=1)),
        ("GET /", SEES, query(tag="shared")),
        ("GET /changes.atom", SEES),
        ("GET /changes.atom", SEES, query(tag="shared")),
        ("POST /changes/read", CHANGES, form(task="$task_id", time="$time")),
        ("POST /changes/read-all", CHANGES),
        ("GET /tasks", SEES),
        ("GET /tasks", SEES, query(search="$task_id")),
        ("GET /tasks", SEES, query(tag="shared", status="ok")),
        *[
            ("POST /tasks", CHANGES, form(action=each, task="$task_id", tags="shared,new"))
            for each in ACTIONS
        ],
        ("POST /tasks", CHANGES, form(action="focus", task="$task_id", focus="page")),
        ("POST /tasks", CHANGES, form(action="schedule", task="$task_id", schedule="7m")),
        ("POST /tasks", CHANGES, form(action="setTargets", task="$task_id", targets="new@example.com")),
        ("POST /export/tasks", SEES, form(task="$task_id", format="yaml")),
        ("POST /focus", SEES, form(task="$task_id", focus="page")),
        ("GET /add", SEES, query(url="$url")),
        ("POST /add", SEES, form(pageURL="$url")),
        ("POST /add", CHANGES, form(pageURL="$url/more", more="userId: '$user'")),
        ("POST /add/draft/site", ANSWERS, form(pageURL="http://127.0.0.1:1/", site="site")),
        ("POST /add/draft", SEES, query(token="$token") | form(pageURL="$url", engine="http")),
        ("GET /add/copies/{token}", SEES),
        ("GET /channels", SEES),
        ("POST /channels", CHANGES, form(name="new", urls="$url/hook")),
        ("GET /channels/{channel}", SEES),
        ("POST /channels/{channel}", CHANGES, form(urls="$url/other")),
        ("POST /channels/{channel}/test", CHANGES),
        ("POST /channels/{channel}/remove", CHANGES),
        ("GET /import", ANSWERS),
        ("GET /import/progress", ANSWERS),
        ("POST /import", ANSWERS, imported(_id={"$$oid": "$task_id"})),
        ("POST /import", CHANGES, imported(_id="own", userId={"$$oid": "$user"})),
        ("POST /import", CHANGES, imported(_id="follower", after="$task_id")),
        ("GET /export/tasks.yaml", SEES),
        ("GET /export/tasks.json", SEES),
        ("GET /export/tasks.csv", SEES),
        (
            "POST /mcp",
            SEES,
            body(
                jsonrpc="2.0",
                id=1,
                method="tools/call",
                params={"name": "get_task", "arguments": {"task": "$task_id"}},
            ),
        ),
    ),
    *under(
        "/tasks/{task_id}",
        ("GET ", SEES, query(before="$time")),
        ("GET /text", SEES, query(at="$time")),
        ("GET /marker", ANSWERS),
        ("GET /evidence", SEES),
        ("GET /diff", SEES, BETWEEN),
        ("GET /between/{since}/{until}", ANSWERS),
        ("GET /screenshots/{name}", SEES),
        ("GET /history.csv", SEES),
        ("GET /history.jsonl", SEES),
        ("GET /edit", SEES),
        ("POST /edit", CHANGES, form(alias="renamed")),
        ("POST /edit/draft", SEES, query(token="$token")),
        ("POST /edit/draft/site", ANSWERS, form(pageURL="$url", site="site")),
        ("GET /pages", SEES, {"url": "/tasks/$site_id/pages"}),
        ("POST /pages", CHANGES, {"url": "/tasks/$site_id/pages"} | form(exclude="$page_id")),
        ("POST /read", CHANGES, form(at="$time")),
        ("POST /check", CHANGES),
        ("POST /accept", CHANGES),
        ("POST /pause", CHANGES),
        ("POST /resume", CHANGES),
        ("POST /snooze", CHANGES, form(duration="1h")),
        ("POST /repair", CHANGES, form(selector="p")),
        ("POST /remove", CHANGES),
        ("GET /alerts", SEES),
        ("POST /alerts", CHANGES, form(target="$target")),
        ("POST /alerts/retry", CHANGES, form(alert="$letter_id")),
        ("GET /ignore", SEES, query(pattern=r"\d")),
        ("POST /ignore", CHANGES, form(pattern="x")),
        ("POST /mark", CHANGES, form(at="$time", kind="furniture")),
        ("POST /unmark", CHANGES, form(kind="matters", selector="p", restored="nav")),
        ("GET /noise", SEES),
        ("POST /noise", CHANGES, form(filters='{"ignore": ["x"]}')),
    ),
    *under(
        "/api/v1",
        ("GET ", ANSWERS),
        ("GET /", ANSWERS),
        ("GET /openapi.json", ANSWERS),
        ("GET /me", SEES),
        ("GET /status", ADMINS),
        ("GET /tasks", SEES),
        ("GET /tasks", SEES, query(search="$task_id")),
        ("GET /summaries", SEES, query(tag="shared")),
        ("GET /changes", SEES),
        ("GET /changes", SEES, query(tag="shared", format="markdown")),
        ("GET /changes", SEES, query(task="$task_id")),
        ("GET /alerts", SEES),
        ("GET /alerts", SEES, query(status="dead")),
        ("POST /tasks", CHANGES, body(pageURL="$url/api", userId="$user")),
        ("POST /tasks", CHANGES, body(pageURL="$url/api", after="$task_id")),
        ("POST /tasks", REFUSED, body(pageURL="$url/api", _id="$task_id")),
        ("POST /bulk/tasks", CHANGES, body(tasks=[{"pageURL": "$url/bulk", "userId": "$user"}])),
        *[
            ("POST /bulk/actions", CHANGES, body(action=each, taskIds=["$task_id"], tags=["shared", "new"]))
            for each in ACTIONS
        ],
        ("POST /bulk/actions", CHANGES, body(action="focus", taskIds=["$task_id"], focus="page")),
        ("POST /preview", ANSWERS, body(_id="$task_id", pageURL="$url/open", engine="http")),
        ("GET /channels", SEES),
        ("GET /channels/{channel}", SEES),
        ("GET /users", SEES),
        ("DELETE /users/{email}/tokens/{reference}", CHANGES),
        ("GET /settings", ADMINS),
        ("PATCH /settings", ADMINS, body(timezone="UTC")),
        ("POST /settings/mail/test", ADMINS, body(to="$email")),
        ("PATCH /channels/{channel}", CHANGES, body(digest="08:00")),
        ("POST /channels/{channel}/test", CHANGES),
        ("DELETE /channels/{channel}", CHANGES),
        ("PUT /channels/{channel}", CHANGES, body(urls=["$url/other"])),
        ("GET /dead-letters", SEES),
        ("GET /dead-letters", SEES, query(taskId="$task_id")),
        ("POST /dead-letters/{letter_id}/retry", CHANGES),
        ("DELETE /dead-letters/{letter_id}", CHANGES),
    ),
    *under(
        "/api/v1/tasks/{task_id}",
        ("GET ", SEES),
        ("PUT ", CHANGES, body(_id="$task_id", pageURL="$url/put", userId="$user")),
        ("PATCH ", CHANGES, body(userId="$user", tags=["new"])),
        ("DELETE ", CHANGES),
        ("GET /summary", SEES),
        ("GET /history", SEES),
        ("GET /text", SEES),
        ("GET /original", SEES),
        ("GET /diff", SEES, query(since="1d")),
        ("GET /diff", SEES, BETWEEN),
        ("GET /alerts", SEES),
        ("POST /check", CHANGES),
        ("POST /accept", CHANGES),
        ("POST /focus", CHANGES, body(focus="page")),
        ("POST /mark", CHANGES, body(**{"as": "furniture"})),
        ("POST /replay", SEES, body(edit={"tags": ["new"]})),
    ),
    *under(
        "/api/v1/tasks/{task_id}",
        ("GET /pages", SEES, {"url": "/api/v1/tasks/$site_id/pages"}),
        ("DELETE /pages/{page_id}", CHANGES, {"url": "/api/v1/tasks/$site_id/pages/$page_id"}),
    ),
]

"""Requests generated from the OpenAPI document meet no server error and no answer off its schema.

PAGEBELL_TEST_EXAMPLES and PAGEBELL_TEST_SEED make a longer run. No generated address is ever reached:
no role runs, nothing stands in for one, and every preview reads the test's own site.
"""

import asyncio
import os
import random
import socket

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from schemathesis.specs.openapi import checks

from pagebell.operations.accounts.tokens import create_token
from pagebell.operations.alerts.channels import put_channel
from pagebell.operations.checks.inline_roles import InlineRoles
from pagebell.operations.preview import preview
from pagebell.operations.tasks.warnings import EXTRA_FIELDS, TASK_FIELDS, field_names
from pagebell.web.paths import API
from pagebell_core.task.model import parse_task
from pagebell_core.task.rule import Rule
from pagebell_core.task.target import Target
from tests.support.api import Api, description
from tests.support.bench import KEY, Bench
from tests.support.web import open_live

EXAMPLES = int(os.environ.get("PAGEBELL_TEST_EXAMPLES", "4"))
SEED = int(os.environ.get("PAGEBELL_TEST_SEED", "1"))
AFTER_THE_CHECKS = "2040-01-01"
PLAIN_BODIES = {
    "POST /bulk/actions": {"action": "tag", "taskIds": ["1"], "tags": ["a"]},
    "POST /tasks/{task_id}/focus": {"focus": "content", "dryRun": True},
}
ODD_VALUES = [
    *[
        True,
        False,
        0,
        -1,
        1.5,
        2**63,
        -(2**63),
        1e300,
        "",
        " ",
        "x",
        "\0",
        "²",
        "9" * 5000,
        "***",
        "$a",
        "1h",
        "{{",
    ],
    *[[], [[]], [None], [{}], ["x", 1], {}, {"": 1}, {"a.b": None}, {"$a": 1}, {"url": 1}, {"all": [1]}],
    *[
        {"$oid": "a" * 24},
        {"$oid": 1},
        {"$date": 0},
        {"$date": 2**62},
        {"$numberDouble": "nan"},
        "9999-12-31T23:59-23:00",
    ],
]
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def lookups(monkeypatch, site):
    """The names that were asked for, each in vain."""
    names, attempt_preview, look_up = [], preview.attempt_preview, socket.getaddrinfo
    pinned = parse_task({"_id": 1, "pageURL": site.url(), "engine": "http"}, "UTC")
    site.serve("/", "<p>text")

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            names.append(host)
            raise socket.gaierror(socket.EAI_NONAME, "refused by the test")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(
        preview, "attempt_preview", lambda context, _, tools: attempt_preview(context, pinned, tools)
    )
    monkeypatch.setattr(InlineRoles, "start_checks", lambda *_: asyncio.sleep(0))
    monkeypatch.setattr("pagebell.operations.checks.requests.IDLE_TIMEOUT_SECONDS", 0.01)
    return names


def exercise(operation, session, address, hook):
    """Generated ids name nothing and generated tasks are seldom valid, so some are helped further in."""
    modes = list(schemathesis.GenerationMode) if operation.body or len(operation.query) else []
    cases = st.one_of([operation.as_strategy(mode) for mode in modes] or [operation.as_strategy()])
    statuses = set()

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        derandomize=False,
    )
    @given(cases)
    def send(case):
        for helped in (False, True):
            if helped and "task_id" in (case.path_parameters or {}):
                case.path_parameters["task_id"] = "1"
            if helped and "channel" in (case.path_parameters or {}):
                case.path_parameters["channel"] = "team"
                if operation.body:
                    case.body = {"urls": [hook]}
            if helped and isinstance(case.body, dict) and "pageURL" in case.body:
                case.body = {**case.body, "pageURL": "https://shop.example/"}
            statuses.add(case.call_and_validate(base_url=address, session=session, checks=CHECKS).status_code)
        if min(statuses) >= 400:  # Whether a generated request is valid is luck, so a plain one follows.
            case.body = PLAIN_BODIES.get(operation.label, case.body)
            case.query = {each.name: AFTER_THE_CHECKS for each in operation.query if each.name == "at"}
            statuses.add(case.call_and_validate(base_url=address, session=session, checks=CHECKS).status_code)

    send()
    return statuses


@pytest.mark.timeout(180 + 20 * EXAMPLES)
async def test_generated_requests_get_described_answers(store, tmp_path, site, lookups):
    bench = Bench(store)
    await bench.add()
    for page in ("<p>old", "<p>new"):
        await bench.check(page)
    await bench.check("<h1>Page not found</h1>")
    await store.outbox.save([replace(each, status="dead") for each in await store.outbox.of_task(KEY)])
    operations = [each.ok() for each in description().get_all_operations()]
    operations.sort(key=lambda operation: ["get", "post", "patch", "put", "delete"].index(operation.method))
    async with open_live(store, roles=(), home=tmp_path) as live:
        admin = await live.as_admin()
        _, token = await create_token(admin.context, admin.user, "test")
        await put_channel(admin.context, "team", [site.url()], {})
        with requests.Session() as session:
            session.trust_env, session.headers["Authorization"] = False, f"Bearer {token}"
            statuses = {
                each.label: await asyncio.to_thread(exercise, each, session, live.url(API), site.url())
                for each in operations
            }
    refused = [label for label, seen in statuses.items() if min(seen) >= 400]
    # No generated id names a dead letter or a token, and the task is no site.
    excused = ("{letter_id}", "{reference}", "/pages")
    assert [label for label in refused if not any(part in label for part in excused)] == []
    assert lookups == []


def with_odd_value():
    for value in ODD_VALUES:
        yield from ({name: value} for name in sorted(TASK_FIELDS))
        yield from ({"extra": {name: value}} for name in sorted(EXTRA_FIELDS))
        yield from ({"when": {name: value}} for name in sorted(field_names(Rule)))
        yield from (
            {"notify": {"url": "a@shop.example", name: value}} for name in sorted(field_names(Target))
        )


async def test_an_odd_value_in_any_field_is_stored_or_is_refused_by_name(web, lookups):
    api, cases = Api(web.client), list(with_odd_value())
    for fields in random.Random(SEED).sample(cases, min(len(cases), 20 * EXAMPLES)):
        response = await web.client.post(f"{API}/tasks", json={"pageURL": "https://shop.example/", **fields})
        assert response.status_code in (201, 422), fields
        if response.is_success:
            path = response.headers["Location"].removeprefix(API)
            assert (await api.send("PUT", path, await api.get(path))).json() == response.json()
            await api.get(f"{path}/summary")
            await api.send("DELETE", path, expect=204)
        else:
            assert response.json()["error"]["field"].partition(".")[0] in fields, response.text
    assert lookups == []

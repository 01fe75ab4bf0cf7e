"""Every route needs a login, every write a CSRF token, and no member reaches what another has."""

import json
import re

import pytest
from fastapi.routing import iter_route_contexts
from selectolax.lexbor import LexborHTMLParser

from pagebell.run_lock import run_lock
from pagebell.web.access import csrf_token
from pagebell_core.addresses.policy import AddressPolicy
from tests.browser_worker.fetching import PUBLIC, stand_in_policy
from tests.pagebell.web.belongings import HOST, Belongings
from tests.pagebell.web.recipes import ADMINS, ANSWERS, CHANGES, RECIPES, REFUSED, SEES
from tests.support.site import Site
from tests.support.web import sqlite_only

OPEN_TO_ALL = {"GET /login", "POST /login"}
MAKES_THEIR_OWN = "PUT /api/v1/channels/{channel}"


@pytest.fixture
def member(web, monkeypatch):
    """Makes a member. Theirs is a site on loopback that passes for a public one."""
    monkeypatch.setattr(AddressPolicy, "of", lambda _: stand_in_policy({HOST: [PUBLIC]}))
    # Under the lock a service seems to run, so a check is only asked for.
    with Site(PUBLIC) as site, run_lock(web.context.settings):
        yield lambda: Belongings(web, site).gather()


@sqlite_only
async def test_every_route_has_a_recipe(web):
    routes = list(iter_route_contexts(web.app.routes))
    assert [route.path for route in routes if not route.methods] == ["/static"]
    served = {f"{method} {route.path}" for route in routes for method in route.methods or ()}
    assert served == {recipe.route for recipe in RECIPES}


@sqlite_only
async def test_every_route_needs_a_login(web, member):
    ann = await member()
    before = await ann.snapshot()
    for recipe in RECIPES:
        if recipe.route not in OPEN_TO_ALL:
            response = await web.client.request(**await ann.request(recipe))
            assert response.status_code == 401, recipe
    assert await ann.snapshot() == before


@sqlite_only
async def test_every_write_with_a_cookie_needs_the_sessions_own_token_and_origin(web, member):
    ann = await member()
    before, ann.visitor.sends_csrf = await ann.snapshot(), False
    own, foreign = csrf_token(ann.visitor.session), csrf_token(web.client.session)
    for recipe in RECIPES:
        request = await ann.request(recipe)
        if request["method"] != "GET":
            for headers in ({}, {"X-CSRF-Token": foreign}):
                response = await ann.visitor.request(**request, headers=headers)
                assert (response.status_code, response.json()["error"]["field"]) == (403, "csrf"), recipe
            response = await ann.visitor.request(**request, headers={"X-CSRF-Token": own, "Origin": "null"})
            assert response.status_code == 403, recipe
    assert await ann.snapshot() == before


@sqlite_only
async def test_reading_changes_nothing_and_every_form_holds_the_token(web, member):
    ann, root = await member(), await web.as_admin()
    before, forms = await ann.snapshot(), 0
    for recipe in RECIPES:
        if recipe.route.startswith("GET"):
            visitor = root if recipe.proof == ADMINS else ann.visitor
            page = LexborHTMLParser((await visitor.request(**await ann.request(recipe))).text)
            for form in page.css("form[method=post]"):
                forms += 1
                assert form.css_first("[name=form_id]"), (recipe, form.html)
                assert form.css_first(f"[name=csrf][value='{csrf_token(visitor.session)}']"), (
                    recipe,
                    form.html,
                )
    assert forms > 20
    assert await ann.snapshot() == before


async def test_no_member_reads_or_changes_what_another_has(web, member):
    ann, bob = await member(), await member()
    before, untouched = await ann.snapshot(), await bob.snapshot()
    for recipe in RECIPES:
        requests = [await ann.request(recipe)]
        if names_more_than_its_task(recipe):
            own_task = await ann.request(recipe, task_id=bob.ids["task_id"])
            requests.append(await ann.request(recipe) | {"url": own_task["url"]})
        for number, request in enumerate(requests):
            response = await bob.visitor.request(**request, follow_redirects=True)
            assert response.status_code < 500, (recipe, response.text)
            assert ann.found_in(response, request) == [], recipe
            if recipe.proof == ADMINS:
                assert response.status_code == 403, recipe
            elif "{" in recipe.route and number == 0 and recipe.route != MAKES_THEIR_OWN:
                assert response.status_code == 404, recipe
        if not recipe.route.startswith("GET"):
            assert await ann.snapshot() == before, recipe
            assert await followers(web, ann) == [], recipe
            if await bob.snapshot() != untouched:
                bob = await member()
                untouched = await bob.snapshot()


def names_more_than_its_task(recipe):
    """Then another member also tries it under a task of their own."""
    ids = re.findall(r"[{$][a-z]", recipe.route + json.dumps(recipe.sends))
    return "{task_id}" in recipe.route and len(ids) > 1


async def followers(web, owner):
    """A task that follows another's is checked when that one changes, and so tells when it does."""
    tasks = [document async for batch in web.store.tasks.stream(1000) for document in batch]
    return [task for task in tasks if owner.ids["task_id"] in str(task.fields.get("after"))]


@sqlite_only
async def test_the_same_requests_work_for_whom_they_are_meant(web, member):
    ann, root = await member(), await web.as_admin()
    for recipe in RECIPES:
        request, before = await ann.request(recipe), await ann.snapshot()
        response = await (root if recipe.proof == ADMINS else ann.visitor).request(**request)
        changed = await ann.snapshot() != before
        proofs = {
            SEES: ann.found_in(response, request),
            CHANGES: changed,
            ANSWERS: response.status_code < 400,
            ADMINS: response.status_code < 400,
            REFUSED: response.status_code == 403,
        }
        assert proofs[recipe.proof], (recipe, response.status_code, response.text[-1500:])
        if changed:
            ann = await member()

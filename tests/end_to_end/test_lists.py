"""A list over several pages and a price, from a task file to their webhook, with every part real."""

import json

import pytest

from tests.pagebell.lists.boards import Board
from tests.support.deployment import Deployment
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(params=["embedded", "fleet"])
def pagebell(request, tmp_path):
    names = {"store": "mongo_url", "broker": "broker_url", "prefix": "prefix"}
    fleet = {key: request.getfixturevalue(name) for key, name in names.items() if request.param == "fleet"}
    with Deployment(tmp_path, **fleet) as deployment:
        yield deployment


def test_applied_lists_and_prices_alert_and_export_as_they_were(pagebell, site):
    board, shared = Board(site), {"every": "1d", "notify": [site.url("/hook")]}
    jobs = {"items": True, "nextPage": True, "maxPages": 2, "itemFields": {"pay": ".pay"}}
    tasks = [
        {"_id": "jobs", "pageURL": board.url, "when": {"field": "pay", "above": 50_000}, **jobs, **shared},
        {"_id": "lamp", "pageURL": site.url("/lamp"), "price": True, "when": {"newLowest": True}, **shared},
    ]
    site.serve("/hook", "")
    site.serve("/lamp", "<h1>Lamp</h1><b class=price>€90</b><button>Add to cart</button>")
    (pagebell.folder / "tasks.json").write_text(json.dumps(tasks))
    pagebell.run("apply", "tasks.json")
    pagebell.start_roles(*(() if "broker" in pagebell.settings else ["run"]))
    for name in ("jobs", "lamp"):
        pagebell.run("check", name)

    board.add_first("Tailor")
    board.add_first("Welder", 60_000)
    site.serve("/lamp", "<h1>Lamp</h1><b class=price>€80</b><button>Add to cart</button>")
    for name in ("jobs", "lamp"):
        pagebell.run("check", name)
    wait_for(lambda: len(site.requests("/hook")) == 2, 60, "both alerts")
    alerts = {each.json()["task"]["id"]: each.json() for each in site.requests("/hook")}
    assert alerts["jobs"]["details"]["counts"] == {"added": 1, "changed": 0, "removed": 0}
    assert "a new lowest price (the lowest was 90.00 EUR)" in alerts["lamp"]["reason"]

    exported = {each["_id"]: each for each in pagebell.run("export", "-", "--json").json()}
    assert [{name: exported[task["_id"]][name] for name in task} for task in tasks] == tasks

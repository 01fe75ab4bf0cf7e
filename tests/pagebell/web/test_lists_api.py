"""A list over several pages through the API, with a running service."""

from tests.pagebell.lists.boards import Board, document
from tests.support.api import Api
from tests.support.site import Response
from tests.support.waiting import eventually


async def test_the_main_list_is_read_across_pages_and_its_fields_reach_the_webhook(live, site):
    api, board = Api(live.client), Board(site)
    site.serve("/hook", "")
    fields = {"items": True, "nextPage": True, "itemFields": {"pay": ".pay"}, "paused": True}
    await api.create(
        _id=1, pageURL=board.url, notify=site.url("/hook"), when={"field": "pay", "above": 50_000}, **fields
    )
    assert (await api.post("/tasks/1/check", wait=30))["verdict"] == "baseline"
    board.add_first("Welder", 60_000)
    assert "holds for Welder" in (await api.post("/tasks/1/check", wait=30))["reason"]
    [alert] = await eventually(lambda: site.requests("/hook"))
    details = alert.json()["details"]
    assert details["counts"] == {"added": 1, "changed": 0, "removed": 0}
    assert details["added"][0]["fields"] == {"pay": "€60,000"}

    stories = "".join(f"<article><h2><a href=/{n}>Story {n}</a></h2></article>" for n in range(9))
    board.replaced[1] = Response(document(stories))
    assert (await api.post("/tasks/1/check", wait=30))["errorKind"] == "no_match"

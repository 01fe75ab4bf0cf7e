import io
import random

import pytest

from pagebell.operations.alerts.channels import list_channels, remove_channel
from pagebell.operations.files.archive.restoring import restore_archive
from pagebell.operations.files.archive.writing import write_archive
from pagebell.operations.tasks.views import view_task
from pagebell_core.clock import DAY, HOUR
from pagebell_core.errors import ConflictError, InvalidInputError
from pagebell_core.store.sqlite import open_sqlite
from tests.pagebell.channels.sending import SECRET, change, received, send, set_channel, statuses
from tests.support.bench import Bench
from tests.support.mail import MailServer

OPS = ["channel:ops"]


async def test_each_recipient_gets_an_alert_of_their_own(store, site):
    with MailServer() as mail:
        bench = Bench(store, smtp=mail.url)
        await set_channel(bench, site.url("/a"), "mailto:ann@example.com,bob@example.com", secret=SECRET)
        await bench.add(notify=[*OPS, "ann@example.com"])
        await change(bench, "one", "two")
        await send(bench)
    assert sorted(each["X-RcptTo"] for each in mail.messages) == ["ann@example.com", "bob@example.com"]
    [request] = site.requests("/a")
    assert request.headers["webhook-signature"].startswith("v1,")
    assert await statuses(bench) == ["sent"] * 3


@pytest.mark.parametrize("broken", ["/bad", "/revoked"])
async def test_a_new_address_mends_dead_and_waiting_alerts_in_order_under_their_ids(bench, site, broken):
    await set_channel(bench, site.url(broken))
    await bench.add(notify=OPS)
    await change(bench, "one", "two", "three")
    await send(bench)
    ids, tries = [alert.id for alert in await bench.alerts()], len(site.requests(broken))
    assert (await set_channel(bench, site.url("/a"))).mended == 2
    await change(bench, "four")
    await send(bench)
    assert received(site, "/a") == ["two", "three", "four"]
    assert [each.headers["webhook-id"] for each in site.requests("/a")][:2] == ids
    assert (len(site.requests(broken)), await statuses(bench)) == (tries, ["sent"] * 3)


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        ("bad", "a b", (1, 1, 0)),
        ("a bad", "a b", (1, 1, 0)),
        ("bad a", "a", (1, 0, 0)),
        ("bad revoked", "c", (0, 0, 1)),
        ("a", "a b", (1, 0, 0)),
    ],
)
async def test_nobody_gets_a_mended_alert_twice(bench, site, before, after, counts):
    await set_channel(bench, *(site.url(f"/{name}") for name in before.split()))
    await bench.add(notify=OPS)
    await change(bench, "one", "two")
    await send(bench)
    await set_channel(bench, *(site.url(f"/{name}") for name in after.split()))
    await send(bench)
    assert tuple(len(site.requests(f"/{name}")) for name in "abc") == counts
    assert set(await statuses(bench)) <= {"sent", "discarded"}


@pytest.mark.parametrize("seed", range(4))
async def test_no_run_of_edits_loses_an_alert_or_sends_it_to_an_old_address(bench, site, seed):
    chance, paths = random.Random(seed), ["/a", "/b", "/c"]
    await set_channel(bench, site.url("/a"))
    await bench.add(notify=OPS)
    await change(bench, "0")
    for number in range(1, 7):
        await change(bench, str(number))
        if chance.random() < 0.3:
            await remove_channel(bench.context, "ops", force=True)
        await set_channel(bench, *map(site.url, last := chance.sample(paths, chance.randint(1, 2))))
    await send(bench)
    assert {text for path in last for text in received(site, path)} == set("123456")
    assert all(received(site, path) == sorted(set(received(site, path))) for path in last)
    assert not any(site.requests(path) for path in paths if path not in last)


async def test_a_held_alert_goes_to_the_address_of_the_time_it_is_sent(bench, site):
    await set_channel(bench, site.url("/a"), digest="08:00")
    await bench.add(notify=OPS, cronSyntax="0 0-2 * * *")
    await change(bench, "one", "two")
    await set_channel(bench, site.url("/b"))
    await send(bench)
    assert site.requests() == []
    bench.clock.advance(9 * HOUR)
    await bench.poll()
    bench.clock.advance(HOUR)
    await send(bench)
    assert [(each.path, each.json()["type"]) for each in site.requests()] == [("/b", "digest")]


@pytest.mark.parametrize("former", [["/a"], ["/a", "/c"]])
async def test_a_new_address_gets_no_change_ahead_of_one_that_is_held(bench, site, former):
    await set_channel(bench, *map(site.url, former), debounce="3h")
    await bench.add(notify=OPS)
    await change(bench, "one", "two", "three")
    await send(bench)
    await set_channel(bench, site.url("/b"))
    await change(bench, "four")
    await send(bench)
    bench.clock.advance(2 * HOUR)
    await bench.poll()
    await send(bench)
    assert [each.json()["diff"] for each in site.requests("/b")] == [{"added": ["four"], "removed": ["two"]}]


async def test_ending_a_channels_digest_releases_what_it_holds(bench, site):
    await set_channel(bench, site.url("/a"), digest="23:00")
    await bench.add(notify=OPS)
    await change(bench, "one", "two")
    await set_channel(bench, digest=None)
    await bench.poll()
    await send(bench)
    assert received(site, "/a") == ["two"]


@pytest.mark.parametrize("by_default", [False, True])
async def test_a_channels_rule_replaces_the_tasks(store, site, by_default):
    bench = Bench(store, notify="channel:ops" if by_default else ())
    await set_channel(bench, site.url("/a"), when={"appears": "sale"})
    await bench.add(notify=[] if by_default else [*OPS, site.url("/b")])
    await change(bench, "one", "two", "sale")
    await set_channel(bench, when={"appears": "four"})
    await change(bench, "three", "four")
    await send(bench)
    assert received(site, "/a") == ["sale", "four"]
    assert received(site, "/b") == ([] if by_default else ["two", "sale", "three", "four"])


async def test_a_new_header_and_template_reach_the_alerts_that_failed(bench, site):
    await set_channel(bench, site.url("/revoked"), headers={"Authorization": "old"})
    await bench.add(notify=OPS)
    await change(bench, "one", "two", "three")
    await send(bench)
    site.serve("/revoked", "ok")
    await set_channel(bench, headers={"Authorization": "new"}, template='{"said": "{{ type }}"}')
    await send(bench)
    assert await statuses(bench) == ["sent"] * 2
    last = site.requests("/revoked")[-1]
    assert (last.headers["Authorization"], last.json()) == ("new", {"said": "page.changed"})


async def test_a_task_overrides_an_option_and_keeps_the_others(bench, site):
    await set_channel(bench, site.url("/a"), digest="23:00", headers={"X-Team": "ops"}, template="theirs")
    await bench.add(notify=[{"url": "channel:ops", "digest": "off", "template": "mine"}])
    await change(bench, "one", "two")
    await send(bench)
    assert [(each.headers["X-Team"], each.body) for each in site.requests("/a")] == [("ops", b"mine")]


async def test_the_alerts_of_a_removed_channel_wait_until_it_is_made_again(bench, site):
    await set_channel(bench, site.url("/a"))
    document = await bench.add(notify=OPS)
    await change(bench, "one", "two")
    with pytest.raises(ConflictError, match="in use by task 1"):
        await remove_channel(bench.context, "ops")
    await remove_channel(bench.context, "ops", force=True)
    await change(bench, "three")
    for _ in range(3):
        await send(bench)
        bench.clock.advance(DAY)
    assert (site.requests(), await statuses(bench)) == ([], ["waiting"] * 2)
    assert "there is no channel 'ops'" in (await view_task(bench.context, document)).warnings[0]
    await set_channel(bench, site.url("/b"), site.url("/c"))
    await send(bench)
    assert received(site, "/b") == received(site, "/c") == ["two", "three"]


async def test_a_task_cannot_be_saved_with_an_unknown_channel(bench):
    with pytest.raises(InvalidInputError, match="notify: there is no channel 'opz'"):
        await bench.add(notify=["channel:opz"])


@pytest.mark.parametrize(
    ("name", "urls", "options", "message"),
    [
        ("a/b", ["a@example.com"], {}, "cannot name a channel"),
        ("ops", [], {}, "needs an address"),
        ("ops", ["nonsense"], {}, "is not a target"),
        ("ops", ["channel:other"], {}, "cannot hold another"),
        ("ops", ["https://example.com/?token=***"], {}, "was masked"),
        ("ops", [f"u{n}@example.com" for n in range(51)], {}, "more than 50"),
        ("ops", ["a@example.com"], {"digets": "08:00"}, "no option 'digets'"),
        ("ops", ["a@example.com"], {"template": "{{"}, "not valid Jinja"),
        ("ops", ["a@example.com"], {"secret": "***"}, "was masked"),
    ],
)
async def test_a_faulty_channel_is_refused_with_its_cause(bench, name, urls, options, message):
    with pytest.raises(InvalidInputError, match=message):
        await set_channel(bench, *urls, name=name, **options)
    assert await list_channels(bench.context) == []


async def test_an_archive_keeps_channels_and_the_alerts_that_follow_them(bench, site, tmp_path):
    saved = await set_channel(bench, site.url("/bad"), secret=SECRET, when={"appears": "two"}, debounce="5m")
    await bench.add(notify=OPS)
    await change(bench, "one", "two")
    await write_archive(bench.context, file := io.BytesIO(), lambda _: None)
    other = Bench(await open_sqlite(tmp_path / "other.db"))
    try:
        other.clock.now = bench.clock.now
        await restore_archive(other.context, file, "archive", lambda _: None)
        assert [each.options for each in await list_channels(other.context)] == [saved.channel.options]
        await set_channel(other, site.url("/a"))
        await send(other)
    finally:
        await other.store.close()
    assert received(site, "/a") == ["two"]


async def test_a_stored_header_does_not_follow_a_channel_to_another_site(bench):
    first, other = "https://hooks.example/a", "https://other.example/"
    await set_channel(bench, first, headers={"X-Key": "hunter2"})
    for urls, options in (([other], {}), ([first, other], {"headers": {"X-Key": "***"}})):
        with pytest.raises(InvalidInputError, match="enter the credentials again"):
            await set_channel(bench, *urls, **options)
    kept = await set_channel(bench, "https://hooks.example/b", "ann@example.com")
    assert "hunter2" in str(kept.channel.options.headers)
    moved = await set_channel(bench, other, headers={"X-Key": "another"})
    assert moved.channel.urls == (other,)

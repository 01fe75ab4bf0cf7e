"""The one query behind the API, the inbox and the feed, on both stores."""

import io

import pytest
from selectolax.lexbor import LexborHTMLParser

from pagebell.importers.entry import ImportedSnapshot
from pagebell.operations.context import Context
from pagebell.operations.files.archive.restoring import restore_archive
from pagebell.operations.files.archive.writing import write_archive
from pagebell.operations.files.imports.history import store_history
from pagebell.operations.history.inbox import list_changes
from pagebell.operations.history.query import ChangeQuery
from pagebell.operations.tasks.editing import remove_task
from pagebell_content.search import Search
from pagebell_core.clock import DAY, HOUR, to_iso
from pagebell_core.ids import id_of, key_of
from pagebell_core.store import change_terms
from pagebell_core.store.sqlite import open_sqlite
from scheduler.retention import Retention


async def watch(web, name, *texts, url="http://a.example/", **fields):
    """Add a task that has had these texts, an hour apart, and return the times of its checks."""
    bench, key, times = web.bench, key_of(name), []
    await bench.add(_id=name, pageURL=url, paused=True, notify=[], **fields)
    for text in texts:
        bench.clock.advance(HOUR)
        await bench.request(key)
        [check] = await bench.poll()
        await bench.answer(check, "".join(f"<p>{line}</p>" for line in text.split("\n")))
        times.append(bench.clock())
    return times


async def found(client, **filters):
    """Follow every page, and return each change's added lines."""
    added, cursor = [], {}
    while True:
        response = await client.get("/api/v1/changes", params={"limit": 2, **filters, **cursor})
        assert response.status_code == 200, response.text
        added += [" ".join(each["diff"]["added"]) for each in response.json()["items"]]
        if not (cursor := {"cursor": response.json()["nextCursor"]})["cursor"]:
            return added


async def test_filters_by_time_tag_task_and_host_combine(web):
    times = await watch(web, "a", "a0", "a1", "a2", "a3", tags=["law"], url="http://www.a.example/x")
    await watch(web, "b", "b0", "b1", tags=["shop", "law"], url="http://docs.a.example:81/")
    await watch(web, "c", "c0", "c1", tags=["shop"], url="http://nota.example/a.example")
    for filters, expected in [
        ({}, "c1 b1 a3 a2 a1"),
        ({"since": to_iso(times[2]), "until": to_iso(times[3])}, "a3 a2"),
        ({"since": to_iso(times[2]), "until": to_iso(times[3]), "tag": "law"}, "a3 a2"),
        ({"since": "150m"}, "c1 b1"),
        ({"tag": "law"}, "b1 a3 a2 a1"),
        ({"tag": ["law", "shop"]}, "c1 b1 a3 a2 a1"),
        ({"tag": "none"}, ""),
        ({"task": ["c", "a.example/x/"]}, "c1 a3 a2 a1"),
        ({"task": "a", "tag": "shop"}, ""),
        ({"site": "A.example"}, "b1 a3 a2 a1"),
        ({"site": "docs.a.example:81"}, "b1"),
        ({"site": "a.example", "search": "a2"}, "a3 a2"),
    ]:
        assert await found(web.client, **filters) == expected.split(), filters


async def test_a_search_says_when_a_phrase_came_and_went_in_every_format(web):
    await watch(
        web,
        "a",
        "terms",
        "terms\n提供免费送货 ```",
        "Terms!\n提供免费送货 ```",
        "Terms!",
        extra={"alias": "<b>"},
    )
    asked = {"search": "免费"}
    items = (await web.client.get("/api/v1/changes", params=asked)).json()["items"]
    assert [(each["sequence"], each["match"]) for each in items] == [(4, "removed"), (2, "added")]
    assert items[0]["task"] == {"id": "a", "alias": "<b>", "pageURL": "http://a.example/", "siteId": None}

    text = await web.client.get("/api/v1/changes", params={**asked, "format": "text", "limit": 1})
    assert "- 提供免费送货" in text.text
    assert "+ 提供免费送货" in (await web.client.get(text.links["next"]["url"])).text
    markdown = (await web.client.get("/api/v1/changes", params={**asked, "format": "markdown"})).text
    assert markdown.startswith("## [\\<b\\>](http://a.example/)")
    assert markdown.count("````diff\n") == 2
    inbox = (await web.client.get("/", params=asked)).text
    assert [inbox.count(f">{word}</span>") for word in ("came", "went", "edited")] == [1, 1, 0]
    assert (await web.client.get("/changes.atom", params=asked)).text.count("<entry>") == 2


async def test_the_inbox_shows_the_line_that_has_the_words(web):
    await watch(web, "a", "top", "\n".join(["top", *(f"line {n}" for n in range(50)), "a needle"]))
    assert "a needle" not in (await web.client.get("/")).text
    assert "a needle" in (await web.client.get("/", params={"search": "needle"})).text


LONG = " ".join(f"word{number}" for number in range(200))


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ("top", f"top\n{LONG} needle {LONG}", "needle"),
        (f"top\n{LONG} needle", "top", "needle"),
        (f"old {LONG} needle {LONG}", f"new {LONG} needle {LONG}", "needle"),
        ("top", "\n".join(["top", "a", "b", "c", f"{LONG} Needles"]), "needle"),
        ("top", f"top\n{'提供' * 300}免费{'送货' * 300}", "免费"),
    ],
    ids=["added", "removed", "far from the edit", "among other lines", "without spaces"],
)
async def test_the_preview_of_a_long_line_keeps_the_word_in_sight(web, old, new, word):
    await watch(web, "a", old, new)
    assert word not in (await web.client.get("/")).text.lower()
    page = LexborHTMLParser((await web.client.get("/", params={"search": word})).text)
    lines = [each.text().lower() for each in page.css("p[dir=auto]")]
    assert lines and all(word in line and len(line) < 160 for line in lines)


async def test_a_word_and_tasks_that_are_both_common_are_read_from_the_tasks(web, monkeypatch):
    """Starting from the word would look each of its changes up under every task."""
    monkeypatch.setattr(change_terms, "MAX_COUNTED", 2)
    for name in "abc":
        await watch(web, name, "x", "word", f"word {name * 4}", tags=["t"])
    assert len(await found(web.client, search="word", tag="t")) == 6
    for search, sizes in {"word": [3, 1], "aaaa": [1, 3]}.items():
        plan, _ = await change_terms.plan_search(
            web.store, list(map(key_of, "abc")), Search.parse(search), False
        )
        assert list(map(len, plan)) == sizes


async def test_members_find_only_their_own_also_after_a_task_changes_hands(web):
    ann, bob = await web.as_member(), await web.as_member("bob@example.com")
    await watch(web, "a", "x", "secret ann", userId=id_of(ann.user_key), tags=["t"])
    await watch(web, "b", "x", "secret bob", userId=id_of(bob.user_key), tags=["t"])
    for filters in ({"search": "secret"}, {"tag": "t"}, {"site": "a.example"}, {"task": "http://a.example/"}):
        assert await found(ann, **filters) == ["secret ann"]
    assert (await ann.get("/api/v1/changes?task=b")).status_code == 404
    await web.bench.edit(key_of("b"), userId=id_of(ann.user_key))
    assert await found(ann, search="secret") == ["secret bob", "secret ann"]
    assert await found(bob, search="secret") == []


async def test_the_index_follows_retention_and_removal(web):
    await watch(web, "a", "x", "word one", "word two")
    await watch(web, "b", "x", "word three")
    assert await found(web.client, search="word") == ["word three", "word two", "word one"]
    terms, _ = await change_terms.plan_search(web.store, None, Search.parse("word"), False)
    web.clock.advance(400 * DAY)
    await Retention(web.store, web.context.settings, web.clock).run_once()
    await remove_task(web.context, key_of("b"))
    assert await found(web.client, search="word") == ["word two"]
    assert await web.store.change_index.count(terms[0], 10) == 1


async def test_a_restored_history_is_found(web, tmp_path):
    await watch(web, "a", "x", "crème")
    assert await found(web.client, search="creme") == ["crème"]
    await write_archive(web.context, archive := io.BytesIO(), lambda _: None)
    other = Context(await open_sqlite(tmp_path / "other.sqlite"), web.context.settings, web.clock)
    await remove_task(web.context, key_of("a"))
    for context in (other, web.context):
        await restore_archive(context, archive, "archive", lambda _: None)
        page = await list_changes(context, query=ChangeQuery(search=Search.parse("creme")))
        assert [each.match.side for each in page.items] == ["added"]
    await other.store.close()


async def test_a_change_with_too_many_words_and_a_filter_with_many_tasks_lose_nothing(web, monkeypatch):
    monkeypatch.setattr(change_terms, "MAX_TERMS", 3)
    monkeypatch.setattr(change_terms, "TERMS_AT_ONCE", 2)
    texts = {"a": "one two six ten", "b": "ten", "c": "one two six nine"}
    for name, text in texts.items():
        await watch(web, name, "x", text, tags=["t"])
    assert await found(web.client, search="ten", tag="t") == ["ten", "one two six ten"]
    monkeypatch.setattr("pagebell.operations.history.query.MAX_NAMED_TASKS", 1)
    assert await found(web.client, tag="t") == [*texts.values()][::-1]


async def test_a_request_never_answers_from_half_an_index(web, monkeypatch):
    await watch(web, "a", "x", "word 1", "word 2")
    monkeypatch.setattr(change_terms, "CHANGES_AT_ONCE", 1)
    monkeypatch.setattr("pagebell.operations.history.query.CHANGES_AT_ONCE", 1)
    monkeypatch.setattr("pagebell.operations.history.query.INDEXING_SECONDS", -1)
    statuses = [(await web.client.get("/api/v1/changes?search=word")).status_code for _ in range(3)]
    assert statuses == [503, 503, 200]
    assert await web.store.change_index.unindexed(10) == []


async def test_a_wrong_filter_is_named(web):
    await watch(web, "a", "x", "y")
    for name, value in [
        ("since", "soon"),
        ("search", "?"),
        ("task", "b"),
        ("site", "a"),
        ("minor", "maybe"),
        ("cursor", "Zm91bmQgeA"),
    ]:
        error = (await web.client.get("/api/v1/changes", params={"tag": "t", name: value})).json()["error"]
        assert error["field"] == name
    page = await web.client.get("/?since=soon")
    assert (page.status_code, 'value="soon"' in page.text, "is not a time" in page.text) == (422, True, True)


async def test_a_period_finds_imported_changes_too_and_waits_for_no_index(web):
    await watch(web, "a")
    past = [ImportedSnapshot(at=web.clock() - (3 - n) * DAY, text=f"old {n}") for n in range(3)]
    await store_history(web.context, (await web.store.tasks.load([key_of("a")]))[key_of("a")], iter(past))
    await watch(web, "b", "x", "own")
    assert await found(web.client, since="7d") == ["own", "old 2", "old 1"]
    assert len(await web.store.change_index.unindexed(10)) == 3
    assert await found(web.client, search="old") == ["old 2", "old 1"]
    assert await found(web.client, since="7d", minor="Any") == ["own", "old 2", "old 1"]
    assert await found(web.client) == ["own"]
    assert await found(await web.as_member(), since="7d") == []


async def test_epoch_seconds_and_a_zone_name_the_right_moment(web):
    times = await watch(web, "a", "a0", "a1", "a2")
    assert await found(web.client, since=times[2] // 1000) == ["a2"]
    assert await found(web.client, until=times[1] // 1000 + 1) == ["a1"]
    assert await found(web.client, since=to_iso(times[2] + HOUR).replace("Z", " 01:00")) == ["a2"]
    in_tokyo = {"since": to_iso(times[1] + 9 * HOUR).removesuffix("Z"), "timezone": "Asia/Tokyo"}
    assert (await web.client.get("/api/v1/tasks/a/diff", params=in_tokyo)).json()["diff"]["removed"] == ["a1"]

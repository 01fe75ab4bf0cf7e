"""The contract of `Blobs` and `History` for versions that are stored as deltas."""

import asyncio
import random
from contextlib import suppress

import pytest
from msgspec.structs import replace

from pagebell_content.hashing import sha256
from pagebell_core.clock import NEVER
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.records import version_chain
from pagebell_core.records.compression import compress_delta, decompress
from pagebell_core.records.history import MAX_TEXT_BYTES, clip
from pagebell_core.records.version_chain import VersionChain
from pagebell_core.store.blob_loading import blob_of, is_damaged, load_bytes
from pagebell_core.store.delta_blobs import DeltaBlobs
from tests.support.records import NOW, row

KEY = "s:a/b"


def versions(count, seed=0, lines=200):
    """Return texts that compress badly, each with one line other than the one before."""
    rng = random.Random(seed)
    text, found = [rng.randbytes(20).hex() for _ in range(lines)], []
    for _ in range(count):
        text[rng.randrange(lines)] = rng.randbytes(20).hex()
        found.append("\n".join(text).encode())
    return found


def series(contents, key=KEY):
    before = [None, *map(sha256, contents)]
    return [blob_of(key, content, previous) for content, previous in zip(contents, before, strict=False)]


async def streamed(table, key=KEY):
    return [each async for batch in table.stream([key], 7) for each in batch]


async def stored_bytes(store):
    whole, chains = await streamed(store.blobs.whole), await streamed(store.blobs.chains)
    return sum(len(blob.data) for blob in whole) + sum(len(chain.body) for chain in chains)


async def contents_of(store, key=KEY):
    return sorted(decompress(blob.data) for blob in await streamed(store.blobs, key))


async def test_versions_cost_little_and_come_back_as_they_were_put(store):
    blobs = series(contents := versions(150))
    for blob in blobs[:5]:
        await store.blobs.put([blob], NOW)
    await store.blobs.put(blobs[5:], NOW)
    assert await stored_bytes(store) < 3 * len(blobs[0].data) + 150 * 150
    assert await contents_of(store) == sorted(contents)
    assert [await store.blobs.get(*blob.name) for blob in blobs[::13]] == [blob.data for blob in blobs[::13]]
    loaded = await store.blobs.load([blob.name for blob in blobs], 10**6)
    assert {blob.hash: blob.data for blob in loaded} == {blob.hash: blob.data for blob in blobs}
    assert await store.blobs.load([blobs[3].name], len(blobs[3].data) - 1) == []
    assert await store.blobs.get("s:a", blobs[3].hash) is None


async def test_what_is_streamed_is_as_small_when_it_is_put_again(store):
    await store.blobs.put(series(contents := versions(70)), NOW)
    blobs, size = await streamed(store.blobs), await stored_bytes(store)
    await store.blobs.delete_except(KEY, [], NEVER)
    assert await stored_bytes(store) == 0
    for _ in range(2):
        await store.blobs.put(blobs, NOW)
        assert (await stored_bytes(store), await contents_of(store)) == (size, sorted(contents))


async def test_a_text_that_returns_is_stored_once_and_counts_as_new(store):
    a, b, c = versions(3)
    for time, blob in enumerate(series([a, b, a, b, a, c])):
        await store.blobs.put([blob], time)
    [chain] = await streamed(store.blobs.chains)
    assert len(chain.versions) == 3
    assert await store.blobs.delete_except(KEY, [], 4) == 1
    assert await contents_of(store) == sorted([a, c])


@pytest.mark.parametrize("kept", [[0], [4], [0, 2, 4], [1, 2], [3, 4]])
async def test_nothing_of_a_removed_version_stays_as_a_base(store, kept):
    contents = versions(5)
    await store.blobs.put(series(contents), NOW)
    assert await store.blobs.delete_except(KEY, [sha256(contents[n]) for n in kept], NEVER) == 5 - len(kept)
    [chain] = await streamed(store.blobs.chains)
    assert [content for _, content in chain.contents(chain.hashes)] == [contents[n] for n in kept[::-1]]
    assert len(chain.versions) == len(kept) and not await streamed(store.blobs.whole)


async def test_unrelated_versions_do_not_pile_up_in_one_record(store):
    rng = random.Random(1)
    await store.blobs.put(series([rng.randbytes(100_000) for _ in range(12)]), NOW)
    assert max(len(chain.body) for chain in await streamed(store.blobs.chains)) < 500_000


@pytest.mark.parametrize("size", [600, 3_000_000, 18_000_000])
def test_a_delta_reaches_back_to_the_start_of_any_page(size):
    base = random.Random(1).randbytes(size)
    delta = compress_delta(edited := b"new" + base, base)
    assert len(delta) < 100 + size // 500 and decompress(delta, base) == edited


async def test_damage_is_named_spares_newer_versions_and_is_mended_by_a_put(store, monkeypatch):
    blobs = series(contents := versions(5))
    await store.blobs.put(blobs[:4], NOW)
    [chain] = await streamed(store.blobs.chains)
    frame = chain.versions[2].frame
    with monkeypatch.context() as patch:
        patch.setattr(VersionChain, "body", chain.body.replace(frame, frame[:-3] + b"???"))
        assert await store.blobs.chains.save([chain])

    with pytest.raises(InvalidInputError, match="a version that it needs is damaged"):
        await store.blobs.get(*blobs[0].name)
    assert [await is_damaged(store.blobs, *blob.name) for blob in blobs] == [True, True, False, False, False]
    assert [await load_bytes(store.blobs, *blob.name) for blob in blobs[:4]] == [None, None, *contents[2:4]]
    await store.blobs.put([blobs[4], blobs[0]], NOW)
    assert await load_bytes(store.blobs, *blobs[0].name) == contents[0]
    await store.blobs.delete_except(KEY, [blob.hash for blob in blobs[:3]], NEVER)
    assert await contents_of(store) == sorted([contents[0], contents[2]])


async def test_a_version_whose_predecessor_is_gone_or_garbled_is_stored_whole(store):
    first, second, _, fourth = series(contents := versions(4))
    await store.blobs.put([replace(first, data=first.data[:-9])], NOW)
    await store.blobs.put([second, fourth], NOW)
    found = [await load_bytes(store.blobs, *blob.name) for blob in (first, second, fourth)]
    assert found == [None, contents[1], contents[3]]


async def test_rows_come_back_with_their_texts_and_markup(store):
    texts = [*(each.decode() + "招\0" for each in versions(3)), "é" * MAX_TEXT_BYTES]
    pages = series([f"<body><p>{text}</p></body>".encode() for text in texts])
    rows = [
        row(
            time,
            KEY,
            verdict="changed",
            text_hash=sha256(text.encode()),
            text_content=clip(text),
            page_hash=page.hash,
            outer_html=clip(f"<p>{text}</p>"),
        )
        for time, (text, page) in enumerate(zip(texts, pages, strict=True))
    ]
    rows += [replace(rows[0], id="other", begin_time=4, text_content="not the blob's " * 99)]
    rows += [replace(rows[0], id="no blobs", begin_time=5, text_hash="gone", page_hash="gone")]
    await store.blobs.put([*series([text.encode() for text in texts]), *pages], NOW)
    await store.history.add(rows)
    rows[1] = replace(rows[1], reason="amended")
    assert await store.history.amend(rows[1], 0)
    rows[2] = replace(rows[2], outer_html="<p>overwritten</p>")
    await store.history.overwrite([rows[2]])
    assert await store.history.latest(KEY, 9) == await streamed(store.history) == rows
    assert await store.history.at_times({KEY: 2, "i:1": 2}) == [rows[2]]
    assert await store.history.at_times({}) == []
    assert [each.hashes for each in await store.history.blob_references(KEY)] == [
        each.hashes for each in rows
    ]


class Unreliable:
    """A table whose calls give way to other processes at random, and after any of which its own may die."""

    def __init__(self, table, rng, crashes):
        self.table, self.rng, self.crashes = table, rng, crashes

    def __getattr__(self, name):
        async def call(*arguments):
            for _ in range(self.rng.choice([0, 0, 1, 3])):
                await self.table.load([("i:0", "")], *[0][: hasattr(self.table, "put")])
            result = await getattr(self.table, name)(*arguments)
            if self.rng.random() < self.crashes:
                raise UnavailableError("killed")
            return result

        return call


@pytest.mark.parametrize("seed", range(4))
async def test_racing_and_dying_writers_lose_nothing_and_leave_nothing(rivals, seed, monkeypatch):
    monkeypatch.setattr(version_chain, "MAX_VERSIONS", 5)
    rng, pool = random.Random(seed), versions(30, seed, lines=40)
    one, two, retention, reader = (
        DeltaBlobs(Unreliable(each.blobs.whole, rng, crashes), Unreliable(each.blobs.chains, rng, crashes))
        for each, crashes in zip(rivals, (0.08, 0.08, 0.08, 0), strict=True)
    )
    needed = set()

    async def save(blobs, contents, previous, now):
        with suppress(UnavailableError):
            first, *rest = series(contents)
            await blobs.put([replace(first, previous=previous and sha256(previous)), *rest], now)
            needed.update(contents)

    async def trim(kept, now):
        with suppress(UnavailableError):
            await retention.delete_except(KEY, list(map(sha256, kept)), now)

    async def read(kept):
        for content in rng.sample(kept, min(len(kept), 3)):
            assert await load_bytes(reader, KEY, sha256(content)) == content

    for now in range(1, 25):
        needed -= {each for each in sorted(needed) if rng.random() < 0.3}
        kept = sorted(needed)
        previous = rng.choice(kept or [None])
        saves = [save(each, rng.choices(pool, k=rng.randint(1, 3)), previous, now) for each in (one, two)]
        await asyncio.gather(*saves, trim(kept, now), read(kept))
        assert needed <= set(await contents_of(rivals[0]))

    await rivals[0].blobs.delete_except(KEY, list(map(sha256, needed)), NEVER)
    assert await contents_of(rivals[0]) == sorted(needed) != []
    await rivals[0].blobs.delete_except(KEY, [], NEVER)
    assert await stored_bytes(rivals[0]) == 0

"""A SQLite store holds little, and shrinks by itself when something is deleted."""

import random
import sqlite3
from contextlib import closing

import pytest

from pagebell_content.hashing import sha256
from pagebell_core.clock import NEVER
from pagebell_core.erasing import erase_task
from pagebell_core.store.blob_loading import blob_of, load_bytes
from pagebell_core.store.sqlite import open_sqlite
from pagebell_core.store.sqlite.database import SPARE_BYTES
from pagebell_core.store.sqlite.salvage import find_damage, salvage
from pagebell_core.store.sqlite.schema import MIGRATIONS, migrate
from tests.pagebell_core.store.test_change_index import change
from tests.pagebell_core.store.test_deltas import KEY, contents_of, series, versions
from tests.support.records import NOW, row


@pytest.fixture
def path(tmp_path):
    return tmp_path / "pagebell.sqlite"


@pytest.fixture
async def store(path):
    opened = await open_sqlite(path)
    yield opened
    await opened.close()


def taken(path):
    """Return the size of the file and its log."""
    return sum(file.stat().st_size for file in path.parent.iterdir() if not file.name.endswith("-shm"))


async def used(store):
    return 4096 * sum(await store.history.database.column("PRAGMA page_count"))


def noise(count, key=KEY):
    return [blob_of(key, random.Random(number).randbytes(30_000)) for number in range(count)]


async def test_a_changed_line_adds_little_to_blobs_rows_and_indexes(store):
    texts, before = versions(130, lines=1500), await used(store)
    pages = series([text.replace(b"\n", b"<br>") for text in texts])
    for time, (text, blob, page) in enumerate(zip(texts, series(texts), pages, strict=True)):
        await store.blobs.put([blob, page], NOW)
        fields = {"text_content": text.decode(), "outer_html": text.decode().replace("\n", "<br>")}
        hashes = {"text_hash": blob.hash, "page_hash": page.hash}
        await store.history.add([row(time, KEY, verdict="changed", **hashes, **fields)])
    assert (await used(store) - before) / len(texts) < 3000


async def test_the_word_index_takes_a_few_bytes_a_word_and_goes_with_its_changes(store):
    rng, index, empty = random.Random(1), store.change_index, await used(store)
    words = [rng.getrandbits(31) for _ in range(5000)]
    await store.history.add([change(number, number) for number in range(200)])
    before = await used(store)
    await index.put([(each, rng.sample(words, 500)) for each in await index.unindexed(200)])
    assert (await used(store) - before) / (200 * 500) < 12
    for key in ("i:0", "i:1", "i:2"):
        await store.history.delete_all(key)
    assert await used(store) == empty


async def test_a_removal_shrinks_the_file_while_another_process_has_it_open(path, store):
    empty = await used(store)
    await store.blobs.put([*noise(200), *series(versions(70, lines=3000))], NOW)
    await store.history.add([row(time, KEY, text_content="x" * 9000) for time in range(300)])
    assert taken(path) > 8_000_000
    other = await open_sqlite(path)
    await erase_task(other, KEY, NOW)
    await other.close()
    assert taken(path) <= empty + SPARE_BYTES


async def test_a_file_of_the_first_version_gives_back_what_was_free_and_what_is_deleted(path):
    blobs = noise(300)
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        migrate(connection, MIGRATIONS[:1])
        connection.execute("PRAGMA synchronous = OFF")
        connection.executemany("INSERT INTO blob VALUES (?, ?, 0, ?)", [(*b.name, b.data) for b in blobs])
        connection.execute("DELETE FROM blob WHERE rowid > 100")
    assert taken(path) > 9_000_000
    store = await open_sqlite(path)
    sizes = [taken(path)]
    await store.blobs.delete_except(KEY, [blobs[50].hash], NEVER)
    sizes.append(taken(path))
    kept = await load_bytes(store.blobs, *blobs[50].name)
    await store.close()
    assert 3_000_000 < sizes[0] < 4_000_000 and sizes[1] < 1_000_000
    assert sha256(kept) == blobs[50].hash


@pytest.mark.parametrize("depth", [0, 3])
async def test_a_salvage_names_each_version_behind_the_damage_and_saves_the_newer(path, tmp_path, depth):
    store, blobs = await open_sqlite(path), series(contents := versions(6))
    await store.blobs.put(blobs, NOW)
    [chain] = await store.blobs.chains.load([blobs[0].name])
    await store.close()
    assert not find_damage(path)
    part = chain.versions[depth].frame[-24:-8]
    path.write_bytes(path.read_bytes().replace(part, bytes(len(part))))
    assert find_damage(path) == ["row 1 of the table chain is garbled"]

    lost = salvage(path, target := tmp_path / "saved.sqlite")
    assert {each.key for each in lost} == {blob.name for blob in blobs[: 6 - depth]}
    assert not find_damage(target)
    saved = await open_sqlite(target)
    found = await contents_of(saved)
    await saved.close()
    assert found == sorted(contents[6 - depth :])

"""Store blobs as deltas where they are versions of each other, on top of either adapter.

A blob is stored whole until another names it as `previous`. Both then go into a chain, and only after that
is the whole copy deleted. A race or a crash can thus store a blob twice, but cannot lose it.
"""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Callable, Collection, Iterable, Sequence
from contextlib import aclosing, suppress
from typing import TypeVar

from msgspec import Struct

from pagebell_content.hashing import sha256
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.records.compression import MAX_EXPANDED_BYTES, compress, decompress, expanded_size
from pagebell_core.records.version_chain import ChainVersion, VersionChain
from pagebell_core.store.blob_tables import Chains, WholeBlobs
from pagebell_core.store.ports import Blob, BlobName

T = TypeVar("T")

LEAST_CHAINED_BYTES = 512
"""A delta of a smaller blob would save less than it costs."""
HEAVY_BYTES = 512 * 1024
"""Work on more content than this is done on a thread."""
CHAINS_AT_ONCE = 4


class _Place(Struct, frozen=True):
    chain: VersionChain
    depth: int

    @property
    def version(self) -> ChainVersion:
        return self.chain.versions[self.depth]


class DeltaBlobs:
    def __init__(self, whole: WholeBlobs, chains: Chains) -> None:
        self.whole = whole
        self.chains = chains

    async def put(self, blobs: Sequence[Blob], now: int) -> None:
        while blobs:
            lost = await self._put_once(blobs, now)
            blobs = [blob for blob in blobs if blob.task_key in lost]

    async def _put_once(self, blobs: Sequence[Blob], now: int) -> set[str]:
        """Store the blobs, and return the keys of the tasks for which another writer came first."""
        large = [blob for blob in blobs if len(blob.data) >= LEAST_CHAINED_BYTES]
        successors = [blob for blob in large if blob.previous]
        bases = {(blob.task_key, blob.previous or "") for blob in successors}
        places = await self._places(bases | {blob.name for blob in large})
        unchained = bases - _readable(places).keys()
        stored = await self.whole.load(unchained, MAX_EXPANDED_BYTES) if unchained else []
        batch = _PutBatch(_readable(places), stored, now)
        await _run(sum(expanded_size(blob.data) for blob in successors), lambda: batch.add(blobs))
        saved = await self.chains.save(list(batch.changed.values())) if batch.changed else set()
        await self.whole.put(list(batch.whole.values()), now)
        if moved := [blob.name for blob in stored if batch.chain_ids.get(blob.name) in saved]:
            await self.whole.delete(moved, now + 1)
        return {chain.task_key for chain in batch.changed.values() if chain.id not in saved}

    async def get(self, task_key: str, content_hash: str) -> bytes | None:
        places, whole = await self._find({(task_key, content_hash)}, MAX_EXPANDED_BYTES)
        if places and not _readable(places):
            raise InvalidInputError("it is stored as a delta, and it or a version that it needs is damaged")
        return next((blob.data for blob in (*whole, *await _as_blobs(places))), None)

    async def load(self, names: Collection[BlobName], max_bytes: int) -> list[Blob]:
        places, whole = await self._find(names, max_bytes)
        small = {name: at for name, at in _sound(places).items() if at.version.whole_size <= max_bytes}
        return [*whole, *await _as_blobs(small)]

    async def read(
        self, names: Collection[BlobName], convert: Callable[[BlobName, bytes], T]
    ) -> dict[BlobName, T]:
        """Convert the content of each blob that is stored and sound. Few are in memory at a time."""
        places, whole = await self._find(names, MAX_EXPANDED_BYTES)
        converted = await _convert(_sound(places), convert)

        def convert_whole() -> None:
            for blob in whole:
                try:
                    converted[blob.name] = convert(blob.name, decompress(blob.data))
                except InvalidInputError:
                    report_damage(*blob.name)

        await _run(sum(expanded_size(blob.data) for blob in whole), convert_whole)
        return converted

    async def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[Blob], None]:
        # Whole blobs come first, so that one which moves into a chain meanwhile is not missed.
        seen: set[BlobName] = set()
        async with aclosing(self.whole.stream(task_keys, batch)) as batches:
            async for blobs in batches:
                seen.update(blob.name for blob in blobs)
                yield blobs
        async with aclosing(self.chains.stream(task_keys, CHAINS_AT_ONCE)) as chain_batches:
            async for chains in chain_batches:
                for chain in chains:
                    blobs = [blob for blob in await _oldest_first(chain) if blob.name not in seen]
                    seen.update(blob.name for blob in blobs)
                    for start in range(0, len(blobs), batch):
                        yield blobs[start : start + batch]

    async def delete_except(self, task_key: str, keep: Collection[str], put_before: int) -> int:
        count, keep = await self.whole.delete_except(task_key, keep, put_before), set(keep)
        for chain_id in await self.chains.with_others(task_key, keep):
            count += await self._trim(task_key, chain_id, keep, put_before)
        return count

    async def _trim(self, task_key: str, chain_id: str, keep: set[str], put_before: int) -> int:
        while chain := await self.chains.get(task_key, chain_id):
            unused = {each.hash for each in chain.versions if each.put_at < put_before} - keep
            if chain.versions and not unused:
                break
            if await self.chains.save([await asyncio.to_thread(chain.without, unused)]):
                return len(unused)
        return 0

    async def _find(
        self, names: Collection[BlobName], max_bytes: int
    ) -> tuple[dict[BlobName, _Place], list[Blob]]:
        """Find each blob either in a chain or whole."""
        places = await self._places(names)
        unchained = set(names) - _readable(places).keys()
        whole = await self.whole.load(unchained, max_bytes) if unchained else []
        found = {blob.name for blob in whole}
        # A blob may have moved into a chain between the two reads.
        places |= await self._places(unchained - found)
        return {name: place for name, place in places.items() if name not in found}, whole

    async def _places(self, names: Collection[BlobName]) -> dict[BlobName, _Place]:
        """Find the blobs that are in chains. Of two copies, a sound one that is quicker to read wins."""
        names = set(names)
        places = [
            _Place(chain, depth)
            for chain in (await self.chains.load(names) if names else ())
            for depth, each in enumerate(chain.versions)
            if (chain.task_key, each.hash) in names
        ]
        places.sort(key=lambda at: (bool(at.version.frame), -at.depth, -len(at.chain.versions)))
        return {(at.chain.task_key, at.version.hash): at for at in places}


class _PutBatch:
    """Works out, without I/O, which chains a batch of blobs changes and which blobs are stored whole."""

    def __init__(self, places: dict[BlobName, _Place], stored: Iterable[Blob], now: int) -> None:
        self.changed: dict[str, VersionChain] = {}
        self.whole: dict[BlobName, Blob] = {}
        self.chain_ids = {name: place.chain.id for name, place in places.items()}
        self._chains = {place.chain.id: place.chain for place in places.values()}
        self._stored = {blob.name: blob for blob in stored}
        self._now = now

    def add(self, blobs: Iterable[Blob]) -> None:
        for blob in blobs:
            if known := self._chain_of(blob.name):
                if (touched := known.touched(blob.hash, self._now)) != known:
                    self.changed[known.id] = touched
            elif chain := self._extended(blob):
                self.changed[chain.id] = chain
                for name in (blob.name, (blob.task_key, blob.previous or "")):
                    self.chain_ids[name] = chain.id
                    self.whole.pop(name, None)
            else:
                self.whole[blob.name] = blob

    def _chain_of(self, name: BlobName) -> VersionChain | None:
        chain_id = self.chain_ids.get(name, "")
        return self.changed.get(chain_id) or self._chains.get(chain_id)

    def _extended(self, blob: Blob) -> VersionChain | None:
        if not blob.previous or blob.previous == blob.hash or len(blob.data) < LEAST_CHAINED_BYTES:
            return None
        base = (blob.task_key, blob.previous)
        with suppress(InvalidInputError):  # Whichever of the two is damaged, it stays by itself.
            chain = self._chain_of(base) or self._started(self.whole.get(base) or self._stored.get(base))
            if chain and chain.has_room_for(blob.data):
                return chain.with_newest(self._version(blob))
        return None

    def _started(self, blob: Blob | None) -> VersionChain | None:
        if blob is None or len(blob.data) < LEAST_CHAINED_BYTES or sha256(decompress(blob.data)) != blob.hash:
            return None
        return VersionChain(secrets.token_hex(8), blob.task_key, (self._version(blob),))

    def _version(self, blob: Blob) -> ChainVersion:
        return ChainVersion(blob.hash, self._now, len(blob.data), blob.data)


def report_damage(task_key: str, content_hash: str) -> None:
    log.error(
        "a stored text or page is damaged, and counts as lost", task=id_text(task_key), hash=content_hash
    )


def _readable(places: dict[BlobName, _Place]) -> dict[BlobName, _Place]:
    return {name: place for name, place in places.items() if place.version.frame}


def _sound(places: dict[BlobName, _Place]) -> dict[BlobName, _Place]:
    """Return the readable places, and log the others."""
    readable = _readable(places)
    for name in places.keys() - readable.keys():
        report_damage(*name)
    return readable


async def _as_blobs(places: dict[BlobName, _Place]) -> list[Blob]:
    frames = {name: place.version.frame for name, place in places.items() if not place.depth}
    deltas = {name: place for name, place in places.items() if place.depth}
    frames |= await _convert(deltas, lambda _, content: compress(content))
    return [Blob(*name, frame) for name, frame in frames.items()]


async def _oldest_first(chain: VersionChain) -> list[Blob]:
    """Return a chain's versions such that putting them makes a chain again."""
    places = {(chain.task_key, name): _Place(chain, depth) for depth, name in enumerate(chain.hashes)}
    frames = {blob.hash: blob.data for blob in await _as_blobs(_sound(places))}
    hashes = [name for name in reversed(chain.hashes) if name in frames]
    pairs = zip(hashes, [None, *hashes], strict=False)
    return [Blob(chain.task_key, name, frames[name], previous) for name, previous in pairs]


async def _convert(
    places: dict[BlobName, _Place], convert: Callable[[BlobName, bytes], T]
) -> dict[BlobName, T]:
    """Convert the contents at these places, going through each chain once."""
    by_chain: dict[tuple[str, int], list[_Place]] = {}
    for place in places.values():
        by_chain.setdefault((place.chain.id, place.chain.version), []).append(place)

    def work() -> dict[BlobName, T]:
        return {
            (name := (wanted[0].chain.task_key, content_hash)): convert(name, content)
            for wanted in by_chain.values()
            for content_hash, content in wanted[0].chain.contents([at.version.hash for at in wanted])
        }

    return await _run(sum(expanded_size(at.version.frame) * (at.depth + 1) for at in places.values()), work)


async def _run(content_bytes: int, work: Callable[[], T]) -> T:
    return await asyncio.to_thread(work) if content_bytes > HEAVY_BYTES else work()

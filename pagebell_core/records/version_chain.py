"""Keep successive versions of a text or a page in one record: the newest whole, the others as deltas.

A delta and the versions that it needs are written together, so no crash or race can part them.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Self
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pagebell_core.records.compression import compress, compress_delta, decompress, expanded_size

MAX_VERSIONS = 64
MAX_CONTENT_BYTES = 128 * 1024 * 1024
"""Reading a chain's oldest version expands all of them, so large pages have shorter chains."""
MAX_DELTA_BYTES = 128 * 1024
"""Each write replaces the whole chain, so its deltas may outweigh its newest version by only this much."""
MAX_CHAIN_BYTES = 12 * 1024 * 1024
"""A MongoDB document stops at 16 MB."""

_BODY = msgspec.msgpack.Decoder(list[tuple[int, int, int, bytes]])


class ChainVersion(Struct, frozen=True):
    hash: str
    put_at: int
    whole_size: int
    """The compressed size of the version when it is not a delta."""
    frame: bytes
    """A zstd frame. It is empty if it is damaged, or needs one that is."""


class VersionChain(Struct, frozen=True):
    id: str
    task_key: str
    versions: tuple[ChainVersion, ...]
    """Newest first. Each but the first is compressed with the one before it as its dictionary."""
    version: int = 0
    """The version of the stored record, for conditional writes."""

    @classmethod
    def unpack(cls, chain_id: str, task_key: str, version: int, hashes: Sequence[str], body: bytes) -> Self:
        """Read a stored chain. Damage raises nothing, but leaves the frames that it affects empty."""
        versions = []
        try:
            for name, (put_at, size, checksum, frame) in zip(hashes, _BODY.decode(body), strict=True):
                if not frame or crc32(frame) != checksum:
                    break
                versions.append(ChainVersion(name, put_at, size, frame))
        except (msgspec.DecodeError, TypeError, ValueError):
            versions = []
        damaged = (ChainVersion(name, 0, 0, b"") for name in hashes[len(versions) :])
        return cls(chain_id, task_key, (*versions, *damaged), version)

    @property
    def body(self) -> bytes:
        return msgspec.msgpack.encode(
            [(v.put_at, v.whole_size, crc32(v.frame), v.frame) for v in self.versions]
        )

    @property
    def hashes(self) -> list[str]:
        return [each.hash for each in self.versions]

    def has_room_for(self, frame: bytes) -> bool:
        frames = [each.frame for each in self.versions]
        return (
            all(frames)
            and len(frames) < MAX_VERSIONS
            and sum(map(len, frames[1:])) <= len(frame) + MAX_DELTA_BYTES
            and sum(map(len, frames)) + len(frame) <= MAX_CHAIN_BYTES
            and sum(map(expanded_size, frames)) + expanded_size(frame) <= MAX_CONTENT_BYTES
        )

    def with_newest(self, newest: ChainVersion) -> Self:
        """Put a whole version in front, and turn the one that was there into a delta."""
        former, *older = self.versions
        delta = compress_delta(decompress(former.frame), decompress(newest.frame))
        return replace(self, versions=(newest, replace(former, frame=delta), *older))

    def touched(self, content_hash: str, now: int) -> Self:
        versions = (
            replace(each, put_at=max(each.put_at, now)) if each.hash == content_hash else each
            for each in self.versions
        )
        return replace(self, versions=tuple(versions))

    def contents(self, hashes: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the hash and content of each of these versions that is not damaged, newest first."""
        left, content = set(hashes), None
        for each in self.versions:
            if not (left and each.frame):
                return
            content = decompress(each.frame, content)
            if each.hash in left:
                left.remove(each.hash)
                yield each.hash, content

    def without(self, hashes: Collection[str]) -> Self:
        """Remove versions. One whose base goes is compressed anew, so nothing of the base stays behind."""
        kept = {each.hash: each for each in self.versions if each.hash not in hashes}
        old_bases = dict(zip(self.hashes, [None, *self.hashes], strict=False))
        bases = zip(kept, [None, *kept], strict=False)
        moved = {name: base for name, base in bases if base != old_bases[name]}
        newer = b""
        for name, content in self.contents({*moved, *filter(None, moved.values())}):
            if name in moved:
                frame = compress_delta(content, newer) if moved[name] else compress(content)
                kept[name] = replace(kept[name], frame=frame)
            newer = content
        return replace(self, versions=tuple(kept.values()))

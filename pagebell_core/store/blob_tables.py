"""Define the two tables that an adapter offers to `DeltaBlobs`."""

from collections.abc import AsyncGenerator, Collection, Sequence
from typing import Protocol

from pagebell_core.records.version_chain import VersionChain
from pagebell_core.store.ports import Blob, BlobName


class WholeBlobs(Protocol):
    """The blobs that are in no chain. The methods are those of `Blobs`."""

    async def put(self, blobs: Sequence[Blob], now: int) -> None: ...

    async def load(self, names: Collection[BlobName], max_bytes: int) -> list[Blob]: ...

    def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[Blob], None]: ...

    async def delete_except(self, task_key: str, keep: Collection[str], put_before: int) -> int: ...

    async def delete(self, names: Collection[BlobName], put_before: int) -> None: ...


class Chains(Protocol):
    async def load(self, names: Collection[BlobName]) -> list[VersionChain]:
        """Load the chains that hold any of these blobs."""

    async def get(self, task_key: str, chain_id: str) -> VersionChain | None: ...

    async def with_others(self, task_key: str, keep: Collection[str]) -> list[str]:
        """Find the ids of a task's chains that hold a blob whose hash is not in `keep`."""

    def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[VersionChain], None]: ...

    async def save(self, chains: Sequence[VersionChain]) -> set[str]:
        """Write each chain whose `version` is still the stored one, and return their ids. Empty ones go."""

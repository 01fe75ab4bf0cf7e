"""One `replace` for dataclasses and records alike."""

from typing import TYPE_CHECKING

__all__ = ["replace"]

if TYPE_CHECKING:
    # Under this name mypy checks each field and its type, for a struct too.
    from dataclasses import replace  # noqa: TID251
else:
    import dataclasses

    from msgspec import Struct, structs

    def replace(record: object, /, **changes: object) -> object:
        if isinstance(record, Struct):
            return structs.replace(record, **changes)
        return dataclasses.replace(record, **changes)  # noqa: TID251

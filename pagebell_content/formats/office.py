"""Open the zip archive of a Word or an Excel file within the limits."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from pagebell_content.errors import CheckError
from pagebell_content.limits import cut_off

MAX_PARTS = 10_000
BY_HASH = 'set output to "source" to watch it by its hash'


@contextmanager
def reporting_damage(what: str) -> Iterator[None]:
    try:
        yield
    except (CheckError, MemoryError):
        raise
    except Exception:  # The libraries have no error class of their own for a damaged file.
        raise CheckError("unreadable", f"the {what} is damaged or of an unknown kind; {BY_HASH}") from None


def xml_parts(body: bytes, what: str, folder: str, max_mib: int) -> dict[str, bytes]:
    """Return the XML in the archive by name, or nothing if it is some other archive, without this folder."""
    if body.count(b"PK\1\2") > MAX_PARTS:  # zipfile makes an object of each before it can tell their number.
        raise CheckError("too_large", f"the {what} has more than {MAX_PARTS:,} parts; {BY_HASH}")
    if b"PK\5\6" not in body[-66_000:]:
        raise cut_off(what)
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        members = [each for each in archive.infolist() if each.filename.endswith((".xml", ".rels"))]
        if "[Content_Types].xml" not in archive.namelist() or not any(
            each.filename.startswith(folder) for each in members
        ):
            return {}
        if sum(each.file_size for each in members) > max_mib * 1024 * 1024:
            raise CheckError("too_large", f"the {what} expands to more than {max_mib} MiB; {BY_HASH}")
        return {each.filename: _read(archive, each) for each in members}


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile cannot bound what one read of the other methods expands to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("unknown compression")
    with archive.open(member) as file:
        data = file.read(member.file_size)
    if b"<!DOCTYPE" in data.replace(b"\0", b""):
        raise ValueError("entities could expand past the limit")
    return data


def packed(parts: dict[str, bytes]) -> io.BytesIO:
    """Pack the parts again, so that a library sees only what has passed the limits."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return file

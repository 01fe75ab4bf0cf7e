"""Which row of a table is its header, and which column holds the URLs."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from msgspec import Struct, field

from pagebell.importers.formats.cells import is_url
from pagebell.importers.formats.columns import URL, path_named

MAX_TITLE_ROWS = 50
MAX_COLUMNS = 256


class Row(Struct, frozen=True):
    """One that is not blank."""

    number: int
    cells: Sequence[str]
    links: Mapping[int, str] = field(default_factory=dict)
    """Where cells lead, by their index."""
    fault: str | None = None
    """Why it cannot be read."""

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def has_url(self) -> bool:
        """A header such as `extra.alias` would pass for a host."""
        return bool(self.links) or any(is_url(cell) and not path_named(cell) for cell in self.cells)


def top_of(rows: Iterable[Row]) -> list[Row]:
    return list(islice(rows, MAX_TITLE_ROWS + 1))


def find_header(top: Sequence[Row]) -> Row | None:
    return _by_name(top) or _by_content(top)


def _by_name(top: Sequence[Row]) -> Row | None:
    """Of the rows above the first URL that name a column of URLs, the one that names most fields."""
    candidates = []
    for row in top:
        if URL in map(path_named, row.cells[:MAX_COLUMNS]):
            candidates.append(row)
        elif candidates and row.has_url:
            break
    return max(reversed(candidates), key=known_columns, default=None)


def _by_content(top: Sequence[Row]) -> Row | None:
    """The row above the first URL. Single cells are a list with a title, and no table."""
    first = next((index for index, row in enumerate(top) if row.has_url), 0)
    if not first or not _is_wide(header := top[first - 1]):
        return None
    below = top[first:]
    is_a_table = 2 * sum(map(_is_wide, below)) > len(below) and header.cell(0)[:2] not in ("# ", "//")
    return header if is_a_table and unnamed_urls(header, below) is not None else None


def _is_wide(row: Row) -> bool:
    return sum(map(bool, row.cells)) > 1


def known_columns(header: Row) -> int:
    return sum(path_named(cell) is not None for cell in header.cells[:MAX_COLUMNS])


def unnamed_urls(header: Row, below: Sequence[Row]) -> int | None:
    """The one column that holds URLs under a header of its own, unless one that is headed so has them."""
    paths = {index: path_named(cell) for index, cell in enumerate(header.cells[:MAX_COLUMNS]) if cell}
    if any(path == URL and _holds_urls(index, below) for index, path in paths.items()):
        return None
    found = [
        index
        for index, path in paths.items()
        # `report.pdf` would pass for a host, so it takes a URL that is beyond doubt.
        if path is None
        and _holds_urls(index, below)
        and any(index in row.links or row.cell(index).startswith(("http", "www.")) for row in below)
    ]
    return found[0] if len(found) == 1 else None


def _holds_urls(index: int, rows: Sequence[Row]) -> bool:
    filled = [row for row in rows if row.cell(index)]
    return 2 * sum(index in row.links or is_url(row.cell(index)) for row in filled) >= max(len(filled), 1)

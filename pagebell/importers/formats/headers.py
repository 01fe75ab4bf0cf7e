"""Find the header of a table, or see that it has none."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from msgspec import Struct, field

from pagebell.importers.formats.cells import is_url
from pagebell.importers.formats.columns import URL, path_named

MAX_TITLE_ROWS = 50
MAX_COLUMNS = 256


class Row(Struct, frozen=True):
    """A row of a table that is not blank."""

    number: int
    cells: Sequence[str]
    links: Mapping[int, str] = field(default_factory=dict)
    """The targets of hyperlinks, by the index of their cell."""
    fault: str | None = None
    """Why the row cannot be read, if it cannot."""

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def has_url(self) -> bool:
        """Whether a cell holds a URL. Headers such as `extra.alias` look like hosts, and do not count."""
        return bool(self.links) or any(is_url(cell) and not path_named(cell) for cell in self.cells)

    @property
    def is_wide(self) -> bool:
        return sum(map(bool, self.cells)) > 1


def top_of(rows: Iterable[Row]) -> list[Row]:
    return list(islice(rows, MAX_TITLE_ROWS + 1))


def find_header(top: Sequence[Row]) -> Row | None:
    return _by_name(top) or _by_content(top)


def blank_header(top: Sequence[Row]) -> Row | None:
    """Make up a header without names, above the first URL of a table that has no header."""
    first = next((row for row in top if row.has_url), None)
    return Row(first.number - 1, ()) if first and urls_column(top) is not None else None


def _by_name(top: Sequence[Row]) -> Row | None:
    """Of the rows above the first URL that name a column of URLs, return the one that names most fields."""
    candidates = []
    for row in top:
        is_data = any(cell.startswith(("http://", "https://")) for cell in row.cells)
        if URL in map(path_named, row.cells[:MAX_COLUMNS]) and not is_data:
            candidates.append(row)
        elif candidates and row.has_url:
            break
    return max(reversed(candidates), key=known_columns, default=None)


def _by_content(top: Sequence[Row]) -> Row | None:
    """Return the row above the first URL, unless the rows are single cells, as in a list with a title."""
    first = next((index for index, row in enumerate(top) if row.has_url), 0)
    if not first or not (header := top[first - 1]).is_wide:
        return None
    below = top[first:]
    is_a_table = 2 * sum(row.is_wide for row in below) > len(below) and header.cell(0)[:2] not in ("# ", "//")
    named = [index for index, cell in enumerate(header.cells[:MAX_COLUMNS]) if cell]
    return header if is_a_table and urls_column(below, named) is not None else None


def known_columns(header: Row) -> int:
    return sum(path_named(cell) is not None for cell in header.cells[:MAX_COLUMNS])


def urls_column(rows: Sequence[Row], among: Iterable[int] | None = None) -> int | None:
    """Find the column of URLs by its cells. `report.pdf` would pass for a host, so whole URLs count most."""

    def certain(index: int) -> int:
        starts = ("http", "www.", "localhost")
        return sum(index in row.links or row.cell(index).startswith(starts) for row in rows)

    among = range(min(width_of(rows), MAX_COLUMNS)) if among is None else among
    found = [index for index in among if holds_urls(index, rows)]
    return max(found, key=lambda index: 2 * certain(index) // len(rows) + bool(certain(index)), default=None)


def holds_urls(index: int, rows: Sequence[Row]) -> bool:
    filled = [row for row in rows if row.cell(index)]
    return 2 * sum(index in row.links or is_url(row.cell(index)) for row in filled) >= max(len(filled), 1)


def width_of(rows: Iterable[Row]) -> int:
    return max((index + 1 for row in rows for index, cell in enumerate(row.cells) if cell), default=0)

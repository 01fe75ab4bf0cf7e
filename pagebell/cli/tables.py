"""Tables and colours that all commands share."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from pagebell.cli.output import console, safe

Cell = str | Text

_STYLES = {
    "green": ("ok", "baseline", "sent"),
    "bold yellow": ("changed",),
    "yellow": ("waiting",),
    "red": ("failed", "failing", "invalid", "dead", "past"),
    "dim": ("unchanged", "superseded", "paused", "ended", "unused"),
}
_GAP = "  "
_NARROWEST = 12


def coloured(word: str, detail: str | None = None) -> Text:
    style = next((style for style, words in _STYLES.items() if word in words), "")
    return Text.assemble((word, style), f": {safe(detail)}" if detail else "")


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[Cell]], widths: Sequence[int] = (), wrap: bool = False
) -> None:
    """Print one line a row, cutting the widest columns to fit the terminal. With `wrap`, the last runs on.

    Rich's own table measures each cell several times, which takes a minute for 100,000 tasks.
    """
    out = console()
    table = [[Text(heading, "bold") for heading in headings]] if headings else []
    table += [
        [Text(" ".join(safe(cell).split())) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    ]
    if not table:
        return
    sizes = [max(cell_len(cell.plain) for cell in column) for column in zip(*table, strict=True)]
    sizes = [max(pair) for pair in zip(sizes, [*widths, *[0] * len(sizes)], strict=False)]
    while sum(sizes) + len(_GAP) * (len(sizes) - 1) > out.width and max(sizes) > _NARROWEST:
        sizes[sizes.index(max(sizes))] -= 1
    for row in _wrapped(table, sizes[-1]) if wrap else table:
        for cell, size in zip(row, sizes, strict=True):
            cell.truncate(size, overflow="ellipsis", pad=True)
        line = Text(_GAP).join(row)
        line.rstrip()
        out.print(line, soft_wrap=True) if out.is_terminal else print(line.plain)


def _wrapped(table: Iterable[list[Text]], width: int) -> Iterator[list[Text]]:
    for *cells, last in table:
        for part in last.wrap(console(), width) if last.cell_len > width else [last]:
            yield [*cells, part]
            cells = [Text() for _ in cells]


def print_fields(fields: Iterable[tuple[str, Cell | Sequence[str] | None]]) -> None:
    """Print each value with its label on the left, and leave out the fields that have none."""
    out = console()
    for label, value in fields:
        lines = [value] if isinstance(value, str | Text) else value or ()
        for number, line in enumerate(filter(None, lines)):
            shown = Text(safe(line)) if isinstance(line, str) else line
            out.print(Text.assemble((f"{'' if number else label:<12}", "dim"), shown), soft_wrap=True)

"""Write text, JSON and tables. Results go to standard output, and everything else to standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from pagebell.formatting import dump_json
from pagebell_core.clock import SECOND, format_duration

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
_CHUNK_LENGTH = 1024
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """Replace the control characters with which a page's or task's text could command the terminal."""
    return _CONTROLS.sub("\ufffd", text)


def console(errors: bool = False) -> Console:
    if errors:
        sys.stdout.flush()  # Both streams may go into one pipe.
    # Into a pipe nothing is wrapped or cut, so that grep finds whole lines.
    width = None if (sys.stderr if errors else sys.stdout).isatty() else 10_000
    return Console(stderr=errors, markup=False, highlight=False, emoji=False, width=width)


def say(text: str = "", style: str | None = None) -> None:
    console().print(safe(text), style=style, soft_wrap=True)


def note(text: str) -> None:
    console(errors=True).print(safe(text), style="dim", soft_wrap=True)


def warn(text: str) -> None:
    console(errors=True).print(f"Warning: {safe(text)}", style="yellow", soft_wrap=True)


def print_error(text: str) -> None:
    console(errors=True).print(f"Error: {safe(text)}", style="red", soft_wrap=True)


def print_json(value: object) -> None:
    _write(_json(value) + "\n")


def print_json_array(items: Iterable[object]) -> None:
    with json_array() as write:
        for item in items:
            write(item)


@contextmanager
def json_array() -> Iterator[Callable[[object], None]]:
    """Write an array one item a line, as the items come, so that a long history needs no memory."""
    separator = "[\n"

    def write(item: object) -> None:
        nonlocal separator
        _write(separator + _json(item, indent=None))
        separator = ",\n"

    yield write
    print("[]" if separator == "[\n" else "\n]")


def _write(text: str) -> None:
    """Write in chunks that a pipe takes whole. Unbuffered, Python drops what a signal cuts off a write."""
    for start in range(0, len(text), _CHUNK_LENGTH):
        sys.stdout.write(text[start : start + _CHUNK_LENGTH])


def _json(value: object, indent: int | None = 2) -> str:
    utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    text = dump_json(value, indent, ensure_ascii=not utf8)
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console(errors=True), transient=True) as bar:
        row = bar.add_task(label, total=total if total > 1 else None)
        yield lambda count: bar.advance(row, count)


def local_time(instant: int) -> str:
    return datetime.fromtimestamp(instant / SECOND).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def relative_time(instant: int, now: int) -> str:
    if abs(instant - now) < SECOND:
        return "now"
    gap = format_duration(abs(instant - now))
    return f"in {gap}" if instant > now else f"{gap} ago"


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
    table: list[list[Cell]] = [[Text(heading, "bold") for heading in headings]] if headings else []
    table += [
        [" ".join(safe(cell).split()) if isinstance(cell, str) else cell for cell in row] for row in rows
    ]
    if not table:
        return
    sizes = [max(cell_len(str(cell)) for cell in column) for column in zip(*table, strict=True)]
    sizes = [max(pair) for pair in zip(sizes, [*widths, *[0] * len(sizes)], strict=False)]
    room = out.width - len(_GAP) * (len(sizes) - 1)
    if sum(sizes) <= room and not out.is_terminal:  # Nothing is cut or coloured, so plain strings will do.
        lines = (_GAP.join(map(set_cell_size, map(str, row), sizes)).rstrip() for row in table)
        _write("\n".join(lines) + "\n")
        return
    while sum(sizes) > room and max(sizes) > _NARROWEST:
        sizes[sizes.index(max(sizes))] -= 1
    texts = ([Text(cell) if isinstance(cell, str) else cell for cell in row] for row in table)
    for row in _wrapped(texts, sizes[-1]) if wrap else texts:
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

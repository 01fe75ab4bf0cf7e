"""Decide what each column of a table is: by the user's choice, else by its header and its cells."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from pagebell.importers.entry import NOT_ALERTED
from pagebell.importers.formats import cells
from pagebell.importers.formats.columns import (
    KEEP,
    SKIP,
    URL,
    Column,
    is_list,
    path_named,
    rank_of,
    spelling,
    unit_of,
)
from pagebell.importers.formats.headers import MAX_COLUMNS, Row, holds_urls, urls_column, width_of
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.model import WatchTask, read_task

FORMULA_ERROR = re.compile(r"#(N/A|(NAME\?|(REF|VALUE|NUM|NULL|DIV/0|SPILL|ERROR)!)|#{3,})")
NOTHING = {"n/a", "null", "nan", "none", "-", "–", "—", "\\n"}

_SPECIAL_CHOICES = {"ignore": SKIP, "skip": SKIP, "keep": KEEP, "other": KEEP}
_ASKS_FOR_ALERTS = re.compile("notif|alert|webhook")
_SERVICE = re.compile(r"(?!https?:|mailto:|tel:)[a-z][a-z0-9+]*://|channel:|\$\{", re.I)
_CONTACT = re.compile(r"@|^https?://|^tel:|^\+[0-9]")
_SELECTOR = re.compile(r"(?:[a-z][a-z0-9]*)?[.#][a-zA-Z_][\w-]*(?:[ .#>:\[].*)?|//[a-z*].*|\$[.\[].*")
_SHAPES = {
    "body": re.compile(r"[={\[<]"),
    **dict.fromkeys(("element", "items", "remove", "matters", "furniture"), re.compile(r"^[a-z]|[#.\[/$]")),
}
"""What the cells must hold under headers whose field would take an ordinary word too."""
_NO_NAME = re.compile(
    r"(?:[A-Z]{3})?[\W\d]+(?:E[-+]\d+|[A-Z]{3})?|\d{1,2}\W\w{3,9}\W\d{2,4}|(?i:yes|no|true|false)"
)
"""Matches amounts, dates and switches."""
_QUANTITY = re.compile(r"every|endTime|when\..*|priceBelow")


def path_chosen(choice: str) -> str:
    """Return the field that the user's word stands for, or SKIP or KEEP. Raises InvalidInputError."""
    if path := _SPECIAL_CHOICES.get(choice.strip().lower()) or path_named(choice.strip()):
        return path
    fix = "use one such as url, name, selector, every, notify, tags or priceBelow, or else keep or ignore"
    raise InvalidInputError(f"{choice[:80]!r} is no field of a task; {fix}")


def map_columns(header: Row, rows: Sequence[Row], chosen: Mapping[int, str]) -> list[Column]:
    """Map the columns to fields, judging by the first `rows`. Raises InvalidInputError.

    Of two columns for one field the chosen or the more exact one wins, unless the field is a list.
    """
    if max(width_of([header]), 0 if header.cells else width_of(rows)) > MAX_COLUMNS:
        raise InvalidInputError(f"the table has more than {MAX_COLUMNS} columns")
    indexes = [index for index, cell in enumerate(header.cells) if cell]
    indexes = indexes or [index for index in range(width_of(rows)) if any(row.cell(index) for row in rows)]
    free = sorted((i for i in indexes if i not in chosen), key=lambda index: rank_of(header.cell(index)))
    urls_at = None if URL in chosen.values() else _urls_at(header, rows, free)
    wishes = [Column(i, header.cell(i), path, path not in (SKIP, KEEP), True) for i, path in chosen.items()]
    wishes += [] if urls_at is None else [Column(urls_at, header.cell(urls_at), URL)]
    wishes += [_guess(index, header.cell(index), rows) for index in free if index != urls_at]
    columns: list[Column] = []
    for wish in wishes:
        columns.append(_placed(wish, columns))
    return sorted(columns, key=lambda column: column.index)


def _urls_at(header: Row, rows: Sequence[Row], free: Sequence[int]) -> int:
    named = [index for index in free if path_named(header.cell(index)) == URL]
    others = [index for index in sorted(free) if not _ASKS_FOR_ALERTS.search(spelling(header.cell(index)))]
    found = next((index for index in named if holds_urls(index, rows)), urls_column(rows, others))
    if found is None and not named:
        raise InvalidInputError("no column is left for the URLs; choose one")
    return named[0] if found is None else found


def _placed(wish: Column, earlier: Sequence[Column]) -> Column:
    rival = next((each for each in earlier if each.known and each.path == wish.path), None)
    if wish.known and rival and not is_list(wish.path):
        if wish.chosen:
            raise InvalidInputError(
                f"{rival.label!r} and {wish.label!r} cannot both be {wish.path}; change one"
            )
        if wish.header and spelling(rival.header) == spelling(wish.header) and not rival.chosen:
            raise InvalidInputError(f"two columns are headed {wish.header!r}; remove or rename one")
    elif wish.known or wish.path == SKIP:
        return replace(wish, unit=unit_of(wish.header))
    name = wish.label.lstrip("$").replace(".", " ")
    taken = any(each.path == f"other.{name}" for each in earlier)
    return replace(wish, path=f"other.{name}{f' {wish.index + 1}' * taken}", known=False)


def _guess(index: int, header: str, rows: Sequence[Row]) -> Column:
    texts = [row.cell(index) for row in rows]
    texts = [text for text in texts if text and text.lower() not in NOTHING and not FORMULA_ERROR.match(text)]
    path = path_named(header) if header else _path_by_cells(texts)
    column = Column(index, header, path or KEEP, path is not None, unit=unit_of(header))
    if path == "notify" and not _ASKS_FOR_ALERTS.search(spelling(header)):
        # Under `Email` or `Target` may stand the very people and sites that are watched.
        if texts and all(_SERVICE.match(text) and "@" not in text.partition(" ")[2] for text in texts):
            return column
        return replace(column, known=False, doubt=NOT_ALERTED if any(map(_CONTACT.search, texts)) else "")
    if path and texts and not _fits(column, texts):
        return replace(
            column, known=False, doubt=f"is not the field {path}, since it holds {texts[0][:40]!r}"
        )
    return column


def _path_by_cells(texts: Sequence[str]) -> str | None:
    """Guess the field of a column without a header. A number could mean many things, and gets none."""
    if not texts:
        return None
    if any("@" in text and " " not in text for text in texts):
        return "notify"
    if all(_SELECTOR.fullmatch(text) and not cells.is_url(text) for text in texts):
        return "cssSelector"
    if all(re.search("[a-z*]", text) and _is_valid(Column(0, "", "every"), text) for text in texts):
        return "every"
    if all(cells.priority(text) in ("high", "medium", "low") for text in texts):
        return "priority"
    names = [text for text in texts if not _NO_NAME.fullmatch(text)]
    return "extra.alias" if 2 * len(names) >= len(texts) and "://" not in texts[0] else None


def _fits(column: Column, texts: Sequence[str]) -> bool:
    """Tell whether the cells bear the header out. If they do, a wrong one refuses its own row."""
    name, path = spelling(column.header), column.path
    is_technical = not path.islower() and name in (spelling(path), spelling(path.rpartition(".")[2]))
    if (
        is_technical
        or "." in column.header.strip(".")
        or name in ("paused", "selector", "css", "xpath", "cron")
    ):
        return True
    if any(cells.structure(text) is not None for text in texts):
        return True
    if path == "price":  # The amounts 0 and 1 read as no and yes.
        return all(_is_valid(column, text) for text in texts if re.search("[0-9]", text)) and any(
            _is_valid(column, text) for text in texts
        )
    if shape := _SHAPES.get(name):
        texts = [text for text in texts if shape.search(text)]
    if _QUANTITY.fullmatch(path) and any(re.search("[0-9]", text) for text in texts):
        return True
    return any(_is_valid(column, text, if_ambiguous=True) for text in texts)


def _is_valid(column: Column, text: str, if_ambiguous: bool = False) -> bool:
    try:
        value = column.read(text)
    except InvalidInputError as error:
        return if_ambiguous and isinstance(error, cells.AmbiguousCellError)
    if "." in column.path or column.path == URL or isinstance(value, bool):
        return True
    fields = {"_id": 0, URL: "https://example.com/", column.path: value}
    task = read_task(TaskDocument("", fields), "UTC")
    return isinstance(task, WatchTask) or not str(task).startswith(column.path)

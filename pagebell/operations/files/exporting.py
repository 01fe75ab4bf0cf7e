"""Write the actor's tasks and their history as text, a piece at a time."""

import csv
import io
import json
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

import yaml
from msgspec import Struct

from pagebell.importers.formats.columns import HISTORY_COLUMNS, PRICE_COLUMNS
from pagebell.importers.formats.yaml import plain_value
from pagebell.operations.context import Context
from pagebell.operations.history.rows import copy_out_leftovers
from pagebell.operations.json_output import public_row
from pagebell.operations.ownership import may_see
from pagebell.operations.tasks.credentials import masked
from pagebell_core.clock import to_iso
from pagebell_core.ids import id_text
from pagebell_core.masking import mask_urls
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import name_of
from pagebell_core.records.prices import PriceRecord
from pagebell_core.store.blob_loading import load_definition
from pagebell_core.store.ports import Store
from pagebell_core.store.site_pages import is_site, stream_pages
from pagebell_core.store.versions import is_continuation
from pagebell_core.task.documents import ERROR, NEXT_TIME, TaskDocument, tagged

TASKS_AT_ONCE = 100
ROWS_AT_ONCE = 50
MAX_CELL_UNITS = 32_000
"""The length of a cell in UTF-16, as Excel counts. It spills more than 32,767 into the rows below."""
BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel takes UTF-8 for a legacy code page."""

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


class Exporter(Struct):
    """One export, which counts what it has written."""

    context: Context
    only: Sequence[str] | None = None
    """The keys of the tasks to export, or None for all."""
    mask: bool = False
    tasks: int = 0
    with_credentials: int = 0
    rows: int = 0

    async def yaml(self) -> AsyncGenerator[str, None]:
        start = "tasks:\n"
        async for documents in self._documents():
            yield start + "".join(dump_yaml([self._written(document)]) for document in documents)
            start = ""
        if start:
            yield "tasks: []\n"

    async def json(self) -> AsyncGenerator[str, None]:
        separator = "[\n"
        async for documents in self._documents():
            texts = (json.dumps(self._written(each), ensure_ascii=False, indent=2) for each in documents)
            yield separator + ",\n".join("  " + text.replace("\n", "\n  ") for text in texts)
            separator = ",\n"
        yield "[]\n" if separator == "[\n" else "\n]\n"

    async def jsonl(self) -> AsyncGenerator[str, None]:
        async for rows, _ in self._history():
            yield "".join(json.dumps(public_row(row)) + "\n" for row in rows)

    async def csv(self) -> AsyncGenerator[str, None]:
        prices = _PriceColumns(self.context.store) if await self._has_prices() else None
        yield BYTE_ORDER_MARK + csv_text([HISTORY_COLUMNS + PRICE_COLUMNS * bool(prices)])
        async for rows, names in self._history():
            yield csv_text(
                [_cells(row, names[row.task_key]) + (await prices.of(row) if prices else []) for row in rows]
            )

    async def _has_prices(self) -> bool:
        async with aclosing(self._stored()) as batches:
            async for documents in batches:
                visible = (each for each in documents if may_see(self.context.actor, each))
                if any(each.fields.get("price") not in (None, False, "") for each in visible):
                    return True
        return False

    async def _documents(self) -> AsyncGenerator[list[TaskDocument], None]:
        async with aclosing(self._stored()) as batches:
            async for documents in batches:
                if visible := [each for each in documents if may_see(self.context.actor, each)]:
                    self.tasks += len(visible)
                    yield visible

    async def _stored(self) -> AsyncGenerator[list[TaskDocument], None]:
        tasks = self.context.store.tasks
        if self.only is not None:
            yield list((await tasks.load(self.only, portable=True)).values())
            return
        async with aclosing(tasks.stream(TASKS_AT_ONCE, portable=True)) as batches:
            async for documents in batches:
                yield documents

    async def _history(self) -> AsyncGenerator[tuple[list[HistoryRow], dict[str, str]], None]:
        store = self.context.store
        async for names in self._names():
            await copy_out_leftovers(self.context, *names)
            async with aclosing(store.history.stream(names, ROWS_AT_ONCE)) as batches:
                async for rows in batches:
                    self.rows += len(rows)
                    yield rows, names

    async def _names(self) -> AsyncGenerator[dict[str, str], None]:
        """Yield the names of the tasks by key, and then those of the pages of any that are sites."""
        async for documents in self._documents():
            yield {document.key: name_of(document) for document in documents}
            for site in filter(is_site, documents):
                async for pages in stream_pages(self.context.store.states, site.key):
                    yield {each.key: mask_urls(each.page.url) for each in pages if each.page}

    def _written(self, document: TaskDocument) -> object:
        fields = {name: value for name, value in document.fields.items() if name not in (NEXT_TIME, ERROR)}
        shown = masked(fields)
        self.with_credentials += shown != fields
        return tagged(shown if self.mask else fields)


class _PriceColumns(Struct):
    """Follows the rows of one task after another, oldest first, to give the prices as of each check."""

    store: Store
    task_key: str = ""
    prices: PriceRecord | None = None

    async def of(self, row: HistoryRow) -> list[object]:
        if row.task_key != self.task_key:
            self.task_key, self.prices = row.task_key, None
        if row.text_content is not None:
            definition = await load_definition(self.store.blobs, row.task_key, row.definition)
            if definition is None or not definition.price:
                self.prices = None
            else:
                goes_on = row.verdict != "baseline" or await is_continuation(self.store, row)
                known = self.prices if self.prices and goes_on else PriceRecord()
                self.prices = known.after(row.text_content, row.finish_time)
        return price_cells(self.prices if row.text_hash else None)


def price_cells(prices: PriceRecord | None) -> list[object]:
    """Return the cells under PRICE_COLUMNS. The amounts are numbers, so that a spreadsheet sorts them."""
    known = prices or PriceRecord()
    return [known.amount, known.currency, known.lowest and known.lowest.amount, known.quote.stock]


def _cells(row: HistoryRow, name: str) -> list[object]:
    text = row.text_content or ""
    shown = text[:MAX_CELL_UNITS].encode("utf-16-le")[: 2 * MAX_CELL_UNITS].decode("utf-16-le", "ignore")
    times = (to_iso(row.begin_time), to_iso(row.finish_time))
    about = (row.status, row.verdict, row.reason, row.engine, row.err, row.text_hash)
    truncated = "true" if row.truncated or shown != text else "false"
    return [id_text(row.task_key), name, row.sequence, *times, *about, shown, truncated]


def csv_text(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: object) -> object:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


_NEVER_FOLD = 2**30


class _Dumper(yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper):  # type: ignore[misc]
    """Quotes what YAML 1.1 would take for something else, such as `no` and `08:00`."""


def _text(dumper: Any, text: str) -> yaml.Node:
    # Only double quotes can escape, and without that the rarer line breaks come back as others.
    style = '"' if not text.isprintable() else None if plain_value(text) == text else "'"
    return yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _text)


def dump_yaml(value: object) -> str:
    """Write a value that holds only JSON's types as YAML."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_NEVER_FOLD)

"""Write a list of tasks as CSV, one a row, for a spreadsheet to compare and for `import` to read back."""

import json
from collections.abc import Sequence

from pagebell.importers.formats.cells import labels
from pagebell.importers.formats.columns import MORE_FIELDS, PRICE_COLUMNS
from pagebell.operations.files.exporting import BYTE_ORDER_MARK, csv_text, price_cells
from pagebell.operations.tasks.credentials import masked
from pagebell.operations.tasks.views import TaskView
from pagebell_core.records.listing_keys import tags_of
from pagebell_core.task.documents import ERROR, NEXT_TIME, tagged


def task_table(views: Sequence[TaskView]) -> str:
    """Credentials are masked. Without a price task there are no columns for prices."""
    has_prices = any(view.prices for view in views)
    header = ["name", "pageURL", *PRICE_COLUMNS * has_prices, "tags", MORE_FIELDS]
    return BYTE_ORDER_MARK + csv_text([header, *(_row(view, has_prices) for view in views)])


def _row(view: TaskView, has_prices: bool) -> list[object]:
    fields = {
        name: each for name, each in masked(view.document.fields).items() if name not in (NEXT_TIME, ERROR)
    }
    url, name, tags = str(fields.pop("pageURL", "")), "", list(tags_of(view.document))
    if isinstance(extra := fields.get("extra"), dict) and isinstance(extra.get("alias"), str):
        name, fields["extra"] = extra["alias"], {key: each for key, each in extra.items() if key != "alias"}
        if not fields["extra"]:
            del fields["extra"]
    fields.pop("tags", None)
    listed = ", ".join(tags) if labels(", ".join(tags)) == tags else json.dumps(tags, ensure_ascii=False)
    prices = price_cells(view.prices) if has_prices else []
    return [name, url, *prices, listed, json.dumps(tagged(fields), ensure_ascii=False)]

"""CPU time and peak memory of `extract`, for each format at two sizes.

Run `python -m benchmarks.extraction [NAME…]` from the repository's root. Each figure has its own process.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial

from msgspec import Struct, field
from selectolax.lexbor import LexborHTMLParser

from pagebell_content.extract import extract
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.task.model import parse_task
from tests.pagebell_content.text.pdf import pdf

MB = 1_000_000
WORDS = "the harbour ferry leaves at noon on weekdays, weather permitting"


def rows(start: str, row: str, end: str, size: int) -> bytes:
    count = size // len(row.replace("#", "12345"))
    return (start + "".join(row.replace("#", str(n)) for n in range(count)) + end).encode()


def pdf_of(size: int) -> bytes:
    return pdf(*["\n".join([f"{WORDS} {WORDS}"] * 75)] * (size // 10_300))


CARD = f'<div class="row"><h2><a href="/item/#">Café #</a></h2><p>{WORDS} <b>#</b></p></div>\n'
HTML = partial(rows, f"<!DOCTYPE html><title>Ferry</title><p id=content>{WORDS}</p>", CARD, "")
JSON = partial(rows, "[", json.dumps({"id": "#", "price": 9.5, "note": WORDS}) + ",", "{}]")
LINES = partial(rows, "", json.dumps({"id": "#", "price": 9.5, "note": WORDS}) + "\n", "")
XML = partial(rows, "<list>", f'<item id="#"><title>Café #</title><note>{WORDS}</note></item>', "</list>")
ITEM = f"<item><title>#</title><link>/#</link><description>&lt;p>{WORDS * 4}</description></item>"
CSV = partial(rows, "", f"#,Café,{WORDS}\n", "")


class Case(Struct, frozen=True):
    body: Callable[[int], bytes]
    fields: dict[str, object] = field(default_factory=dict)


CASES = {
    "HTML, whole page": Case(HTML),
    "HTML, CSS": Case(HTML, {"cssSelector": ".row p", "remove": "b"}),
    "HTML, `:contains`": Case(HTML, {"cssSelector": "p:contains(ferry)"}),
    "HTML, XPath": Case(HTML, {"cssSelector": "//div/p"}),
    "HTML, addresses": Case(HTML, {"cssSelector": "a::attr(href)"}),
    "JSON": Case(JSON),
    "JSON, JSONPath": Case(JSON, {"cssSelector": "$..price"}),
    "JSON Lines": Case(LINES),
    "XML": Case(XML),
    "XML, CSS": Case(XML, {"cssSelector": "item title, note"}),
    "RSS": Case(partial(rows, "<rss><channel>", ITEM, "</channel></rss>")),
    "PDF": Case(pdf_of),
    "CSV": Case(CSV),
    "CSV, filters": Case(CSV, {"ignore": "Caf\\w", "keepLines": "7", "sortLines": True}),
    "binary": Case(lambda size: bytes(range(256)) * (size // 256)),
    "refused: nested HTML": Case(partial(rows, "", "<div>", "")),
    "refused: attributes": Case(partial(rows, "<p ", "a#=1 ", ">")),
}


def reader(case: Case, size: int) -> Callable[[], object]:
    task = parse_task({"_id": 1, "pageURL": "https://example.com/", **case.fields}, "UTC")
    return partial(extract, Page(body=case.body(size), url="https://example.com/"), task.definition)


def cpu_ms(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        with suppress(CheckError):
            work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def measure(name: str, size: int) -> str:
    work = reader(CASES[name], size)
    if not name.startswith("refused"):
        work()  # Loads the libraries, and fails aloud.
    milliseconds = cpu_ms(work, 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (MB if sys.platform == "darwin" else 1000)
    return f"{milliseconds:,.0f} ms, {peak:.0f} MB"


def main(wanted: list[str]) -> None:
    body = HTML(100_000)
    parse = cpu_ms(lambda: LexborHTMLParser(body), 200)
    whole = cpu_ms(reader(Case(HTML, {"cssSelector": "#content"}), 100_000), 200)
    print(f"100 KB, #content: {whole:.2f} ms, of which parsing {parse:.2f} ms\n")
    print("| page | 1 MB | 10 MB |\n| --- | --- | --- |")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in CASES:
            if not wanted or any(word in name for word in wanted):
                print(
                    "|", name, "|", " | ".join(pool.map(measure, [name] * 2, [MB, 10 * MB])), "|", flush=True
                )


if __name__ == "__main__":
    main(sys.argv[1:])

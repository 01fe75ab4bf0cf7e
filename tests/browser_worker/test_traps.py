"""Sites that make pages up without end, and real ones whose addresses look the same."""

import calendar
import random
import re
from datetime import UTC, date, datetime, timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.browser_worker.crawling import open_crawler, page
from tests.support.site import Response

TODAY = datetime.now(UTC).date()
LIMIT = 150
RANDOM = random.Random(7)


def numbers(path):
    return [int(each) for each in re.findall(r"\d+", path)]


def months(template):
    def answer(path):
        year, month = numbers(path)[-2:] or (TODAY.year, TODAY.month)
        first = date(year, month, 1)
        beside = [first - timedelta(1), first + timedelta(31)]
        days = [f"/x/day/{first + timedelta(each)}" for each in range(28)]
        links = [template.format(each.year, each.month) for each in beside]
        return page(*links, *days * bool(numbers(path)), text=f"{first:%B %Y}: no events")

    return answer


def days(path):
    day = date(*numbers(path)) if numbers(path) else TODAY
    before = [day - timedelta(1)] + [day + timedelta(1)] * (day < TODAY)
    return page(*(f"/x/?on={each}" for each in before), text=f"{day:%A, %B %d}") if day <= TODAY else None


def named_months(path):
    names = [name.lower() for name in calendar.month_name[1:]]
    year, name = path.split("/")[2:4] if numbers(path) else (TODAY.year, "may")
    count = int(year) * 12 + names.index(name) + 1
    return page(f"/x/{count // 12}/{names[count % 12]}", text=name)


def month_offsets(path):
    offset = sum(numbers(path))
    return (
        page(f"/x/?month={offset + 1}", text=f"{TODAY + timedelta(30 * offset):%B}")
        if offset < 9000
        else None
    )


def facets(path):
    chosen = dict(parse_qsl(urlsplit(path).query))
    names, values = ("colour", "size", "brand", "fit"), ("one", "two", "three", "four")
    queries = (urlencode(chosen | {name: value}) for name in names for value in values)
    return page(*(f"/x/?{query}" for query in queries), text=f"Shoes in {' '.join(chosen.values())}")


def noise():
    return "".join(RANDOM.choices("ghijklmnop", k=8))


def noisy_months(path):
    after = date(*(numbers(path) or (TODAY.year, 1)), 1) + timedelta(31)
    return page(f"/x/{after.year}-{after.month}", text=" ".join(noise() for _ in range(9)))


TRAPS = {
    "months in the query": (months("/x/?year={}&month={}"), 4),
    "months in the path": (months("/x/{}/{:02}/"), 4),
    "named months": (named_months, 3),
    "months by offset": (month_offsets, 3),
    "days into the past": (days, 3),
    "pages": (lambda path: page(f"/x/?page={sum(numbers(path)) + 1}", text=f"Page {path}"), 3),
    "numbers": (lambda path: page(*(f"/x/n{sum(numbers(path)) * 2 + each}" for each in (1, 2))), 4),
    "tokens": (lambda _: page(*(f"/x/?v={RANDOM.getrandbits(64):016x}" for _ in range(3))), 1),
    "letters": (lambda _: page(f"/x/?v={noise()}"), 1),
    "growing queries": (lambda path: page(f"{path}{'&' if '?' in path else '?'}a=1"), 5),
    "a repeating path": (lambda _: page("loop/"), 4),
    "many repeating paths": (lambda _: page("a/", "b/", "c/", "d/", "e/"), 7),
    "deeper numbers": (lambda path: page(f"{len(path)}/"), 4),
    "facets": (facets, 50),
    "noisy months": (noisy_months, 26),
}


async def crawl_of(site, answer):
    def route(request):
        if request.path == "/":
            return Response(page("/x/", "/about"))
        body = page() if request.path == "/about" else None
        body = answer(request.path) if request.path.startswith("/x/") else body
        return Response(body) if body else Response("Not found", 404)

    site.handle("*", route)
    async with open_crawler() as crawl:
        return await crawl(site.url(), limit=LIMIT)


@pytest.mark.parametrize("name", TRAPS)
async def test_a_trap_gives_only_a_few_pages(site, name):
    answer, most = TRAPS[name]
    done = await crawl_of(site, answer)
    assert {"/", "/about", "/x/"} <= done.paths
    assert len(done.paths) - 2 <= most, sorted(done.paths)
    assert len(site.requests()) < 2 * most + 20


def chain(template, first=1, count=60):
    def answer(path):
        number = (numbers(path) or [first - 1])[-1]
        onward = [template.format(number + 1)] * (number + 1 < first + count)
        return page(template.format(max(number - 1, first)), *onward, text=f"Part {number}")

    return answer


def diary(path):
    day = date(*numbers(path)) if numbers(path) else TODAY - timedelta(3000)
    left = (TODAY - timedelta(2940) - day).days
    return page(*[f"/x/{day + timedelta(1)}"] * (left > 0), text="Minutes") if 0 <= left <= 60 else None


def blog_that_always_has_a_next_page(path):
    if "post" in path:
        return page()
    number = sum(numbers(path))
    return page(f"/x/page/{number + 1}", *[f"/x/post/{number}"] * (number < 30))


def grid(path):
    return page(*(f"/x/read?book={book}&chapter={chapter}" for book in range(6) for chapter in range(10)))


def articles(path):
    return page(*(f"/x/index.php?option=c&view=article&id={each}&menu={each % 3}" for each in range(60)))


REAL = {
    "chapters": chain("/x/chapter-{}.html"),
    "a list's pages": chain("/x/?page={}"),
    "numbers like years": chain("/x/rfc/{}", first=1990),
    "a diary": diary,
    "a blog": blog_that_always_has_a_next_page,
    "a grid": grid,
    "articles by query": articles,
    "sections": lambda _: page(
        *(f"/x/{a}/{b}/{c}/" for a in (1, 2, 3) for b in range(1, 5) for c in range(1, 6))
    ),
}


@pytest.mark.parametrize("name", REAL)
async def test_a_long_series_is_no_trap(site, name):
    assert len((await crawl_of(site, REAL[name])).paths) == 63

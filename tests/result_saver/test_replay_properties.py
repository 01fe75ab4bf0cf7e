"""Kinds of watch, filters, rules and replay in seeded combinations, against tasks that really ran."""

import json
import random

import pytest
from pydantic.alias_generators import to_camel

from pagebell_content.filters import FILTERS
from tests.result_saver.test_replay import hash_of, replayed

KINDS = {
    "page": {},
    "selection": {"cssSelector": "main"},
    "list": {"cssSelector": "ul", "items": "li"},
    "keyed list": {"cssSelector": "ul", "items": "li", "itemKey": "@id"},
    "price": {"cssSelector": "#price", "price": True},
    "json": {"cssSelector": "$.jobs[*]"},
}
# No pattern here hides what another one looks for, since replay does not follow that.
FILTER_VALUES = {
    "ignore": [[r"seen \d+"], [r"seen \d+", "senior"]],
    "replace": [[{"pattern": "Cook", "with": "Chef"}]],
    "keepLines": [["Python|USD"], ["Python|USD", "Baker"]],
    "dropLines": [["Baker"], ["Baker", "Cook"]],
    "extract": [[r"\d+k|\d+ USD"]],
    "ignoreCase": [True],
    "uniqueLines": [True],
    "sortLines": [True],
    "remove": [[".ad"]],
}
RULES = [
    {},
    {"when": {"appears": "70k"}},
    {"when": {"disappears": "Python"}},
    {"when": {"lines": "new"}},
    {"when": {"minChange": 3}},
    {"when": {"falls": "10%"}},
    {"extra": {"minLength": 12}},
]


def test_every_filter_takes_part():
    assert {to_camel(each.field) for each in FILTERS} < FILTER_VALUES.keys()


def shop_pages(chance):
    """Yield pages in which one part changes at a time, so that most tasks find some of them unchanged."""
    parts = dict.fromkeys(("price", "pay", "seen", "ad", "footer", "jobs", "order"), 0)
    while True:
        parts[chance.choice(list(parts))] += chance.choice([-1, 1])
        jobs = [f"Python {70 + parts['pay']}k", "Cook 30k", f"Baker senior seen {50 + parts['seen']}"]
        jobs = jobs[: 3 - parts["jobs"] % 2][:: -1 if parts["order"] % 2 else 1]
        rows = "".join(f"<li id={job[:4]}><a href=/{job[:4]}>{job}</a></li>" for job in jobs)
        yield (
            f"<main><p id=price>{20 + 3 * parts['price']} USD</p><ul>{rows}</ul><p class=ad>Ad {parts['ad']}"
            f"</main><footer>Python {parts['footer']}</footer>"
            f"<script type=application/json>{json.dumps({'jobs': jobs})}</script>"
        )


def some_filters(chance, most):
    names = chance.sample(sorted(FILTER_VALUES), chance.randint(0, most))
    return {name: chance.choice(FILTER_VALUES[name]) for name in names}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
async def test_a_replayed_edit_gives_what_the_edited_task_found_or_says_that_it_is_incomplete(
    benches,
    kind,
    seed,
):
    chance = random.Random(f"{kind} {seed}")
    ran_with = KINDS[kind] | some_filters(chance, 3) | chance.choice(RULES)
    edited = {
        0: ran_with,
        1: some_filters(chance, 3) | ran_with | chance.choice(RULES),
        2: KINDS[kind] | some_filters(chance, 3) | chance.choice(RULES),
        3: chance.choice(list(KINDS.values())) | some_filters(chance, 2) | chance.choice(RULES),
    }[seed % 4]
    one, twin = await benches(), await benches()
    await one.add(**dict.fromkeys(["cssSelector"]) | ran_with)
    await twin.add(**dict.fromkeys(["cssSelector"]) | edited)
    for _, page in zip(range(10), shop_pages(chance), strict=False):
        await one.check(page)
        await twin.check(page)
    checks = await replayed(one, dict.fromkeys(ran_with) | edited)
    alerted = {alert.check_id for alert in await twin.alerts() if not alert.event.type.startswith("task.")}
    all_complete = True
    for check, row in zip(checks, await twin.rows(), strict=True):
        all_complete &= not check.incomplete
        if not check.incomplete:
            assert (check.after.verdict, hash_of(check.after.text)) == (row.verdict, row.text_hash)
        if all_complete:  # Rules remember, so their alerts are certain only until the first gap.
            assert bool(check.after.alert) == (row.id in alerted)
    if edited == ran_with:
        assert all_complete

"""Sections that wait to be seen are loaded, and an endless page ends at the same place each time."""

import asyncio

import pytest

from browser_worker.browser.scrolling import MAX_EXTENSIONS
from tests.browser_worker.rendering import MARKS

pytestmark = MARKS

GAP = "<div style='height: 3000px'></div>"
LOAD = "const load = () => fetch('/part').then(r => r.text()).then(t => p.innerHTML = t);"
OBSERVE = "new IntersectionObserver(([e]) => e.isIntersecting && load()).observe(p)"
LOOK = "const look = () => Math.abs(p.getBoundingClientRect().top - 360) < 400 && load();"
LAZY = f"{GAP}<p id=p>Loading</p>{GAP}"
ENDLESS = """<div id=list><p style='height: 900px'>Part</div><hr id=end><script>
    const add = () => list.insertAdjacentHTML('beforeend', '<p style="height: 900px">Part');
    new IntersectionObserver(([e]) => e.isIntersecting && %s).observe(end)</script>"""


async def test_lazy_sections_are_loaded(browser, site):
    cases = {
        "observer": (LAZY, OBSERVE, {}),
        "selected": (LAZY, OBSERVE, {"cssSelector": "b"}),
        "listener": (LAZY, f"{LOOK} addEventListener('scroll', look)", {}),
        "debounced": (
            LAZY,
            f"{LOOK} let t; onscroll = () => (clearTimeout(t), t = setTimeout(look, 99))",
            {},
        ),
        "pane": (f"<main style='height: 90vh; overflow: auto'>{LAZY}</main>", OBSERVE, {}),
        "smooth": (f"<style>html {{ scroll-behavior: smooth }}</style>{LAZY}", OBSERVE, {}),
        "step": (LAZY, OBSERVE, {"steps": [{"scroll": "bottom"}]}),
    }
    site.serve("/part", "<b>Done</b>")

    def text(name, markup, script, fields):
        site.serve(f"/{name}", f"<!doctype html>{markup}<script>{LOAD}{script}</script>")
        return browser.text(site.url(f"/{name}"), fields.pop("cssSelector", None), **fields)

    found = await asyncio.gather(*(text(name, *case) for name, case in cases.items()))
    assert dict(zip(cases, found, strict=True)) == dict.fromkeys(cases, "Done")


@pytest.mark.parametrize("more", ["add()", "fetch('/part').then(add)", "setTimeout(add, 120)"])
async def test_an_endless_page_is_cut_at_a_fixed_place(browser, site, more):
    site.serve("/", ENDLESS % more)
    texts = await asyncio.gather(*(browser.text(site.url()) for _ in range(3)))
    assert [text.count("Part") for text in texts] == [MAX_EXTENSIONS + 1] * 3


async def test_a_step_to_the_bottom_loads_one_more_part(browser, site):
    site.serve("/", ENDLESS % "fetch('/part').then(add)")
    assert (await browser.text(site.url(), steps=[{"scroll": "bottom"}] * 2)).count("Part") == 3


async def test_the_page_is_read_where_it_began(browser, site):
    site.serve("/", f"{LAZY}<script>onscroll = () => p.innerText = scrollY ? 'Away' : 'Back'</script>")
    assert await browser.text(site.url()) == "Back"

"""A click or a scroll that repeats until nothing new comes."""

import json

import pytest

from tests.pagebell.lists.boards import document, job, number_of
from tests.support.site import Response

pytestmark = pytest.mark.browser

SCRIPT = """<style>li { height: 500px }</style><script>
    let page = 1;
    async function more() {
      const answer = await fetch('/part?page=' + ++page);
      if (answer.ok) list.insertAdjacentHTML('beforeend', await answer.text());
      if (page == 4 && window.hides) button.remove();
    }
    %s</script>"""
ON_SCROLL = "onscroll = () => innerHeight + scrollY >= document.body.scrollHeight - 50 && more()"


@pytest.fixture
def read(cli, site, browser_path):
    cli.set(browser=browser_path)
    site.handle("/part", lambda request: Response(job(f"Job{number_of(request)}") * (number_of(request) < 5)))

    def read(step, script):
        content = f"<ul id=list>{job('A')}{job('B')}</ul><button id=button onclick=more()>More</button>"
        site.serve("/", document(content + SCRIPT % script))
        flags = ("--items", "li.job", "--set", "mode=geek", "--set", f"steps={json.dumps([step])}")
        return cli.json("preview", site.url(), *flags, expect=None)

    return read


@pytest.mark.parametrize(
    ("step", "script"),
    [({"click": "#button"}, "hides = true"), ({"click": "#button"}, ""), ({"scroll": "bottom"}, ON_SCROLL)],
)
def test_a_step_repeats_until_nothing_new_comes(read, step, script):
    found = read(step | {"repeat": True}, script)
    assert (found["textContent"].count("\n") + 1, found["notes"]) == (5, [])


def test_the_limit_of_repeats_is_said(read):
    found = read({"click": "#button", "repeat": 2}, "")
    assert found["textContent"].count("\n") + 1 == 4
    assert found["notes"] == ["the step click #button stopped at its limit of 2 repeats"]


def test_a_part_that_fails_to_load_fails_the_check(site, read):
    site.serve("/part?page=3", "Oops", status=503)
    assert (
        "a request for more answered with status 503" in read({"click": "#button", "repeat": True}, "")["err"]
    )


WINDOW = """<style>li { height: 200px } #list { box-sizing: border-box; margin: 0 }</style><script>
    function show(first) {
      const numbers = [...Array(24).keys()].slice(first, first + 8);
      list.innerHTML = numbers.map((n) => `<li class=job><a href=/job/${n}>Job ${n}</a>`).join("");
    }
    show(0);
    %s</script>"""
FOLLOW_SCROLL = """list.style.height = "4800px";
    onscroll = () => {
      const first = Math.max(Math.floor(scrollY / 200) - 2, 0);
      list.style.paddingTop = first * 200 + "px";
      show(first);
    };"""
FOLLOW_BUTTON = "let at = 0; button.onclick = () => { show(at += 4); button.disabled = at == 16; };"


@pytest.mark.parametrize(
    ("step", "script"), [({"scroll": "bottom"}, FOLLOW_SCROLL), ({"click": "#button"}, FOLLOW_BUTTON)]
)
def test_a_list_that_drops_items_as_it_goes_is_read_whole(cli, site, browser_path, step, script):
    cli.set(browser=browser_path)
    site.serve("/", document("<ul id=list></ul><button id=button>More</button>" + WINDOW % script))
    steps = json.dumps([step | {"repeat": True}])
    found = cli.json(
        "preview", site.url(), "--items", "li.job", "--set", "mode=geek", "--set", f"steps={steps}"
    )
    assert sorted(line.partition(" <")[0] for line in found["textContent"].split("\n")) == sorted(
        f"Job {n}" for n in range(24)
    )

"""Each sample page through the command line: `add` reads the first response, and `check` each later one."""

import pytest

from tests.pagebell_content.text.samples import CASES
from tests.support.site import Response


def answer(site, response):
    site.handle("/", lambda _: Response(response["body"], response["status"], None, response["headers"]))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_sample(case, cli, site):
    first, *later = case["responses"]
    answer(site, first)
    selector = ["--selector", case["selector"]] if case["selector"] else []
    cli("add", site.url(), "--name", "sample", "--engine", "http", "--set", "maxAttempts=1", *selector)

    [row] = cli.json("history", "sample")
    text = " ".join(row["textContent"].split())
    assert [part for part in case["contains"] if part not in text] == []
    assert [part for part in case["absent"] if part in text] == []

    verdicts = []
    for response in later:
        answer(site, response)
        [row] = cli.json("check", "sample", expect=None)
        verdicts.append(row["verdict"])
    assert verdicts == case["verdicts"], case["why"]


def test_text_fields_reach_the_worker(cli, site):
    site.serve("/", "<ul><li>Pear 3<li>Apple 12</ul><p>Sale")
    fields = ['cssSelector=["//li", "p"]', "sortLines=true", r'replace={"pattern": "\\d+", "with": "n"}']
    cli("add", site.url(), "--name", "shop", *(part for field in fields for part in ("--set", field)))
    assert cli.json("history", "shop")[0]["textContent"] == "Apple n\nPear n\nSale"

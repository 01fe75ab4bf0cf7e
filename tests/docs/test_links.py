"""Links lead somewhere, from the manual and to it."""

import re

import pytest

from tests.docs.manual import PAGES, ROOT

SOURCES = (
    "pagebell",
    "pagebell_content",
    "pagebell_core",
    "scheduler",
    "browser_worker",
    "result_saver",
    "notifier",
    "scripts",
)


def leads_somewhere(link, folder, page=None):
    file, _, anchor = link.partition("#")
    target = folder / file if file else page.path
    return target.exists() and (not anchor or anchor in PAGES[target.name].anchors)


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_and_anchors_resolve(page):
    links = [link for link in page.links if not re.match(r"\w+:", link)]
    assert [link for link in links if not leads_somewhere(link, page.path.parent, page)] == []


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_no_two_headings_share_an_anchor(page):
    assert sorted(page.anchors) == sorted(set(page.anchors))


def test_the_readme_lists_every_page():
    listed = " ".join(page for _, page, _ in PAGES["README.md"].rows("", "page"))
    assert {*re.findall(r"docs/(\S+\.md)", listed), "README.md"} == set(PAGES)


def test_pages_that_the_source_names_exist():
    files = [
        file for folder in SOURCES for kind in ("py", "html") for file in (ROOT / folder).rglob(f"*.{kind}")
    ]
    named = {
        link for file in files for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", file.read_text("utf-8"))
    }
    assert named and [link for link in named if not leads_somewhere(link, ROOT)] == []


def test_the_architecture_names_only_classes_and_functions_that_exist():
    source = "".join(
        path.read_text(encoding="utf-8") for name in SOURCES for path in (ROOT / name).rglob("*.py")
    )
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    sections = [
        text.partition(f"## {name}\n")[2].partition("\n## ")[0]
        for name in ("Glossary", "From a task to an alert")
    ]
    names = set(re.findall(r"`([A-Z]\w+|[a-z]+_\w+)`", "".join(sections)))
    assert len(names) > 30
    assert {
        name for name in names if not re.search(rf"^(?:class |def |async def )?{name}\b", source, re.M)
    } == set()

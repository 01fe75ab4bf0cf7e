"""Every example in the manual is run, or is listed here with the reason why not."""

import contextlib
import os

import jsonschema_rs
import pytest

from browser_worker.browser.locate import find_browser
from pagebell.importers.formats.yaml import read_yaml
from pagebell.task_schema import task_file_schema
from tests.docs.manual import PAGES, Example
from tests.docs.reader import BROKER, MONGO
from tests.docs.scenes import SCENES, empty

NOT_RUN = {
    ("mcp.md", '{"mcpServers"'): "it is for an assistant; tests/pagebell/cli starts the command",
    ("README.md", "scripts/start"): "it installs packages and runs this suite; tests/scripts runs the first",
    ("accounts.md", "location /pagebell"): "it needs nginx",
    ("architecture.md", " task ──►"): "it is a drawing",
    ("development.md", "PAGEBELL_TEST_PLUGIN_BROKER"): "it runs this suite, on a broker with the plugin",
    ("development.md", "set -- pyproject.toml"): "it asks the package index",
    ("fleet.md", "for name in MONGO"): "it needs Docker",
    ("formats.md", "python -m tests.formats.freeze"): "it writes into the clone; tests/formats runs its code",
    ("performance.md", "python -m benchmarks.compare"): "it takes an hour; tests/benchmarks runs it small",
    ("task-state.md", "  new ──adopt"): "it is a drawing",
}
"""By the page, and the start of the example."""
IN_THE_BROWSER = ("browser.md", "recipes.md")


def to_run(page):
    excused = tuple(start for name, start in NOT_RUN if name == page.name)
    return [example for example in page.examples if not example.text.startswith(excused)]


def marked(page):
    marks = [pytest.mark.slow] + [pytest.mark.browser] * (page.name in IN_THE_BROWSER)
    marks += [pytest.mark.services] * (MONGO in page.text or BROKER in page.text)
    return pytest.param(page, id=page.name, marks=marks)


@pytest.mark.parametrize("page", [marked(page) for page in PAGES.values() if to_run(page)])
def test_a_page_works_from_top_to_bottom(page, request):
    # First, so that the servers outlast the processes that use them.
    for address, fixture in {MONGO: "mongo_url", BROKER: "prefix"}.items():
        if address in page.text:
            request.getfixturevalue(fixture)
    reader = request.getfixturevalue("reader")
    if page.name in IN_THE_BROWSER:
        reader.cli.set(browser=find_browser(os.environ.get("PAGEBELL_TEST_BROWSER")))
    with contextlib.contextmanager(SCENES.get(page.name, empty))(reader):
        for example in to_run(page):
            reader.follow(example)


def test_each_excuse_covers_exactly_one_example():
    for name, start in NOT_RUN:
        assert sum(example.text.startswith(start) for example in PAGES[name].examples) == 1, start


def test_each_scene_has_examples():
    assert [name for name in SCENES if not to_run(PAGES[name])] == []


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_a_file_is_used_by_a_later_example(page):
    examples = to_run(page)
    for index, example in enumerate(examples):
        if name := example.kind.partition(" file=")[2]:
            used = name.removesuffix(".py")
            assert any(used in later.text for later in examples[index + 1 :]), name


@pytest.mark.parametrize(
    "example",
    [
        Example("", "pagebell list"),
        Example("json", "{}"),
        Example("sh", "pagebell list --colour"),
        Example("sh", "pagebell list | pagebell show nothing"),
        Example("sh", "ls"),
        Example("sh", "echo https://elsewhere.test/"),
        Example("sh fails", "pagebell list"),
        Example("console", "$ echo one\ntwo"),
        Example("json task", '{"pageURL": "https://example.com/", "cssSelecter": "h1"}'),
        Example("json task", '{"pageURL": "https://example.com/", "cssSelector": "h2"}'),
    ],
    ids=lambda example: f"{example.kind}: {example.text}",
)
def test_a_wrong_or_unmarked_example_is_noticed(reader, example):
    with pytest.raises(AssertionError):
        reader.follow(example)


def test_task_documents_fit_the_schema_for_editors():
    schema = jsonschema_rs.validator_for(task_file_schema())
    examples = [example for page in PAGES.values() for example in page.examples]
    texts = [example.text for example in examples if example.kind.startswith(("json task", "yaml"))]
    documents = [document.value for text in texts for document in read_yaml(text)]
    assert len(documents) >= 5
    assert [document for document in documents if not schema.is_valid(document)] == []

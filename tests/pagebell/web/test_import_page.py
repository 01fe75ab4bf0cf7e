"""The upload in the dashboard."""

import asyncio

import pytest
from playwright.async_api import expect

from pagebell.operations.files.archive.format import SIGNATURE
from pagebell.operations.files.imports.importing import _TaskImporter
from pagebell.web.pages import transfer
from tests.support.web import sqlite_only

pytestmark = sqlite_only

TABLE = b"URL;Name;Until;Active\nhttp://127.0.0.1:1/a;<b>Shop</b>;;\nhttp://127.0.0.1:1/b;;03/04/2999;no\n"


async def stored(web):
    return [document async for batch in web.store.tasks.stream(100) for document in batch]


@pytest.fixture
def gate(monkeypatch):
    """Holds an import up after its first batch."""
    reached, opened, add = asyncio.Event(), asyncio.Event(), _TaskImporter.add

    async def held(self, entries):
        await add(self, entries)
        reached.set()
        await opened.wait()

    monkeypatch.setattr(_TaskImporter, "add", held)
    return reached, opened


@pytest.mark.browser
async def test_a_file_is_previewed_and_then_imported(live, page, gate):
    await page.set_viewport_size({"width": 390, "height": 800})
    await page.goto("/import")
    await page.get_by_label("A file").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": TABLE}
    )
    await page.get_by_role("button", name="Preview").click()
    await expect(page.locator("#progress")).to_have_text("2 read so far")
    gate[1].set()
    report = page.get_by_label("Report")
    for text in ("Ready to import 1 task", "a table in CSV", "row 3", "the day or the month", "<b>Shop</b>"):
        await expect(report).to_contain_text(text)
    assert await page.evaluate("document.documentElement.scrollWidth") == 390
    assert await stored(live) == []
    await page.get_by_role("button", name="Import 1 task").click()
    await expect(report).to_contain_text("Imported 1 task")
    assert [document.fields["paused"] for document in await stored(live)] == [True]

    await page.get_by_label("Or paste URLs").fill("nothing here")
    await expect(report).to_be_empty()
    await page.get_by_role("button", name="Preview").click()
    await expect(report.get_by_role("alert")).to_contain_text("not recognised")


async def test_pasted_urls_become_the_members_tasks_without_scripts(web):
    ann = await web.as_member()
    form = {"text": "https://example.com/a\r\nhttps://example.com/b"}
    preview = await ann.post("/import", data=form)
    assert "Import 2 tasks" in preview.text and form["text"] in preview.text
    assert await stored(web) == []
    await ann.post("/import", data=form | {"step": "import"})
    assert [document.owner for document in await stored(web)] == [ann.user_key] * 2


async def test_progress_is_shown_only_to_whoever_imports(web, gate):
    ann, admin = await web.as_member(), await web.as_admin()
    reached, opened = gate
    running = asyncio.create_task(ann.post("/import", data={"text": "https://example.com/a"}))
    await reached.wait()
    seen = [(await visitor.get("/import/progress")).json()["entries"] for visitor in (ann, admin)]
    opened.set()
    await running
    assert seen == [1, 0]


async def test_what_cannot_be_uploaded_says_why(web, monkeypatch):
    monkeypatch.setattr(transfer, "MAX_TEXT_BYTES", 100)
    admin, member = await web.as_admin(), await web.as_member()
    for visitor, content, status, cause in [
        (admin, SIGNATURE, 422, "pagebell import"),
        (member, SIGNATURE, 403, "Only an admin"),
        (admin, b"PK\x03\x04", 422, "damaged or cut off"),
        (admin, b"x" * 2_000_000, 422, "Only a zip file may be larger"),
    ]:
        response = await visitor.post("/import", files={"file": ("f", content)}, data={"step": "import"})
        assert response.status_code == status and cause in response.text


@pytest.mark.browser
async def test_a_column_is_remapped_and_another_ignored(live, page):
    await page.goto("/import")
    table = "Name,Website,Email,Phone\nAcme,http://127.0.0.1:1/a,me@example.com,555"
    await page.get_by_label("Or paste URLs").fill(table)
    await page.get_by_role("button", name="Preview").click()
    await expect(page.locator("#recipients")).to_contain_text("Nobody")
    await page.get_by_label("Email").select_option(label="Send alerts to")
    await expect(page.locator("#recipients")).to_contain_text("me@example.com")
    await page.get_by_label("Website").select_option(label="Ignore")
    await expect(page.get_by_role("alert")).to_contain_text("no column is left for the URLs")
    await page.get_by_label("Website").select_option(label="Address to watch")
    await expect(page.get_by_role("alert")).to_have_count(0)
    await page.get_by_label("Phone").select_option(label="Ignore")
    await page.get_by_role("button", name="Import 1 task").dblclick()
    await expect(page.get_by_label("Report")).to_contain_text("Imported 1 task")
    [task] = await stored(live)
    assert task.fields["notify"] == ["mailto:me@example.com"] and "other" not in task.fields

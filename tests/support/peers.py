"""Files as other monitors write them, and tasks imported from those."""

import io
import json
import zipfile

from pagebell.importers.entry import ImportEntry
from pagebell.importers.source import ImportSource

URL = "http://127.0.0.1:1/page"
UUID = "11111111-1111-4111-8111-111111111111"


def zipped(files):
    """Values are bytes, text, or anything else as JSON."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in files.items():
            archive.writestr(name, value if isinstance(value, str | bytes) else json.dumps(value))
    return buffer.getvalue()


def backup_files(watch, *, application=None, requests=None, tags=None, files=None):
    """A changedetection.io folder with one watch."""
    settings = {"application": application or {}, "requests": requests or {}}
    return {
        "changedetection.json": {"app_guid": "a", "settings": settings},
        f"{UUID}/watch.json": {"url": URL, "uuid": UUID, **watch},
        **{f"{uuid}/tag.json": tag for uuid, tag in (tags or {}).items()},
        **(files or {}),
    }


def backup(watch, **parts):
    return zipped(backup_files(watch, **parts))


def read(reader, content, name="file"):
    """The entries, and the losses that are about the whole file."""
    source = ImportSource(name, io.BytesIO(content.encode() if isinstance(content, str) else content))
    assert reader.FORMAT.recognises(source)
    found = list(reader.FORMAT.read(source))
    entries = [each for each in found if isinstance(each, ImportEntry)]
    return entries, [each.what for each in found if not isinstance(each, ImportEntry)]


def only_entry(reader, content, name="file"):
    [entry], _ = read(reader, content, name)
    assert isinstance(entry.content, dict), entry.content
    return entry


def assert_carried(entry, fields):
    """None stands for a field that must be absent."""
    assert {name: entry.content.get(name) for name in fields} == fields
    assert [loss for loss in entry.losses if loss.changes_meaning] == []


def assert_reported(entry, words, pauses):
    assert [loss.changes_meaning for loss in entry.losses if words in loss.what] == [pauses], entry.losses
    assert any(loss.changes_meaning for loss in entry.losses) == pauses, entry.losses


class ImportedTask:
    """One imported task, checked against a page on loopback."""

    def __init__(self, cli, site, folder):
        self.url, self.hook = site.url("/page"), site.url("/hook")
        self._cli, self._site, self._file = cli, site, folder / "moved"
        site.serve("/hook", "")
        cli.set(notify=self.hook)

    def take(self, content):
        self._file.write_bytes(content.encode() if isinstance(content, str) else content)
        self._cli("import", self._file)
        [self.task] = self._cli.json("list")
        assert not self.task.get("paused")

    def check(self, page, expect=0, **options):
        self._site.serve("/page", page, **options)
        [row] = self._cli.json("check", self.task["_id"], expect=expect)
        return row

    def assert_alerts(self, pages, render=lambda page: "<p>" + page.replace("|", "<p>")):
        """A page with `!` before it must alert, and any other must not."""
        seen = []
        for page in pages:
            before = len(self._site.requests("/hook"))
            self.check(render(page.removeprefix("!")))
            seen.append("!" * (len(self._site.requests("/hook")) - before) + page.removeprefix("!"))
        assert seen == pages

"""The manual names every setting and command, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from pagebell.cli.main import app
from pagebell.operations.system.status import GAUGES
from pagebell_core.models.task import Extra, WatchTask
from pagebell_core.settings import PREFIX, Settings

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
SETTINGS = {PREFIX + name.upper() for name in Settings.model_fields}


def prose(path):
    return re.sub(r"(?ms)^```.*?^```", "", path.read_text(encoding="utf-8"))


def links(path):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(path)))
    return [target for target in targets if not re.match(r"\w+:", target)]


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_settings_page_has_a_row_for_each_setting_and_for_no_other():
    assert set(re.findall(r"(?m)^\| `(PAGEBELL_\w+)` \|", prose(ROOT / "docs/settings.md"))) == SETTINGS


def test_the_settings_page_names_every_command():
    lines = prose(ROOT / "docs/settings.md").splitlines()
    for name, command in get_command(app).commands.items():
        row = " ".join(line for line in lines if re.search(rf"`pagebell {name}[ `]", line))
        assert row, name
        assert [verb for verb in getattr(command, "commands", ()) if f"{verb}`" not in row] == []


def test_the_tasks_page_names_every_field():
    names = [field.alias for field in WatchTask.model_fields.values() if field.alias != "extra"]
    names += [f"extra.{field.alias}" for field in Extra.model_fields.values()]
    assert [name for name in names if f"`{name}`" not in prose(ROOT / "docs/tasks.md")] == []


def test_the_runbook_names_every_figure():
    assert [name for name in GAUGES if f"`{name}`" not in prose(ROOT / "docs/runbook.md")] == []


def test_compose_passes_on_every_setting_that_the_image_does_not_fix():
    passed = re.findall(r"(?m)^ +(PAGEBELL_\w+):", (ROOT / "docker-compose.yml").read_text(encoding="utf-8"))
    assert SETTINGS - set(passed) == {"PAGEBELL_HOME", "PAGEBELL_BROWSER"}


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES} <= set(links(README))


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []

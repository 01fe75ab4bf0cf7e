"""The manual's tables say what the code does: nothing is missing, and nothing is left over."""

import json
import re
from dataclasses import fields
from typing import get_args, get_origin

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.main import get_command

import pagebell
from pagebell.cli.flags import ANY_FIELD, TASK_FLAGS
from pagebell.cli.main import app
from pagebell.operations.system.status import GAUGES
from pagebell.web.api.reference import openapi
from pagebell_core.records.alert import EventType
from pagebell_core.settings import PREFIX, Settings
from pagebell_core.task.model import Extra, WatchTask, parse_task
from tests.docs.manual import PAGES, ROOT, spans

SETTINGS = {PREFIX + name.upper() for name in Settings.model_fields}
FIELDS = {field.alias for field in WatchTask.model_fields.values()} - {"extra"}
FIELDS |= {f"extra.{field.alias}" for field in Extra.model_fields.values()}
FLAG = r"(?<![\w-])--[a-z][a-z-]*"


def _commands(command, name):
    if not getattr(command, "commands", None):
        return {name: command}
    return {
        full: leaf
        for verb, each in command.commands.items()
        for full, leaf in _commands(each, f"{name} {verb}").items()
    }


COMMANDS = _commands(get_command(app), "pagebell")


def options(command):
    return {
        option.opts[0]: option
        for option in command.params
        if option.opts[0].startswith("--") and not option.hidden
    }


def command_in(span):
    return next((name for name in COMMANDS if f"{span} ".startswith(f"{name} ")), None)


def literal(cell):
    """The value in a cell that is nothing but one, or None where the cell is prose."""
    return found[1] if (found := re.fullmatch(r"`([^`]+)`", cell)) else None


def setting_rows():
    rows = PAGES["settings.md"].rows("name", "default")
    return {literal(name): default for name, default, _ in rows if not name.endswith("…`")}


def test_every_setting_has_a_row():
    assert set(setting_rows()) == SETTINGS


@pytest.mark.parametrize("name", sorted(SETTINGS - {"PAGEBELL_HOME"}))
def test_a_setting_has_the_default_that_is_stated(name):
    field, stated = name.removeprefix(PREFIX).lower(), literal(setting_rows()[name])
    if stated is None:
        assert not getattr(Settings(), field)
    else:
        effective = "overdue_after" if field == "overdue" else field
        assert getattr(Settings.model_validate({field: stated}), effective) == getattr(Settings(), effective)


def test_compose_passes_on_every_setting_that_the_image_does_not_fix():
    passed = re.findall(r"(?m)^ +(PAGEBELL_\w+):", (ROOT / "docker-compose.yml").read_text(encoding="utf-8"))
    assert SETTINGS - set(passed) == {"PAGEBELL_HOME"}


def command_rows():
    rows = PAGES["settings.md"].rows("command", "does", "flags")
    return {command_in(literal(row[0])) or row[0]: row for row in rows}


def test_every_command_has_a_row():
    assert set(command_rows()) == set(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_the_flags_and_defaults_that_are_stated(name):
    _, _, flags, prints = command_rows()[name]
    stated = set(re.findall(FLAG, flags)) | ({"--json"} if prints else set())
    stated |= {f"--{flag}" for flag in TASK_FLAGS if "[task flags]" in flags}
    real = options(COMMANDS[name])
    assert stated == set(real)
    defaults = {flag: str(option.default) for flag, option in real.items() if option.default}
    assert dict(re.findall(rf"`({FLAG})` \(([^)]+)\)", flags)) == defaults


def test_every_task_flag_is_listed_with_its_field():
    rows = PAGES["settings.md"].rows("flag", "field", "repeatable")
    stated = {
        re.search(FLAG, flag)[0]: (literal(field) or ANY_FIELD, bool(many)) for flag, field, many in rows
    }
    assert stated == {
        f"--{name}": (flag.path, get_origin(flag.kind) is list) for name, flag in TASK_FLAGS.items()
    }


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_settings_commands_and_flags_in_the_prose_exist(page):
    names = set(re.findall(r"PAGEBELL_(?!SECRET_|TEST_)[A-Z_]*[A-Z]\b", page.text))
    assert names <= SETTINGS | {"PAGEBELL_TOKEN"}
    groups = {name.rpartition(" ")[0] for name in COMMANDS}
    for span in page.spans:
        if re.match(r"pagebell [a-z]", span) and span not in groups:
            assert command_in(span), span
            assert set(re.findall(FLAG, span)) <= {"--help", *options(COMMANDS[command_in(span)])}, span


def test_the_tasks_page_names_every_field():
    rows = [*PAGES["tasks.md"].rows("field", "default"), *PAGES["tasks.md"].rows("fields", "page")]
    unvalidated = {"createdTime", "other", "nextExecuteTime", "error"}
    assert {name for row in rows for name in spans(row[0])} == FIELDS | unvalidated


def test_a_field_is_described_on_the_page_that_is_named_for_it():
    for names, link in PAGES["tasks.md"].rows("fields", "page"):
        page = PAGES[re.search(r"\((\S+)\)", link)[1]]
        assert [name for name in spans(names) if not any(span.startswith(name) for span in page.spans)] == []


def test_stating_the_default_of_a_field_changes_nothing():
    def meaning(**more):
        task = parse_task({"_id": 1, "pageURL": "https://example.com/", **more}, "UTC")
        return task.schedule.every, task.model_copy(update={"every": None}).model_dump_json(fallback=repr)

    rows = [row for page in PAGES.values() for row in page.rows("field", "default")]
    stated = {literal(name): literal(default) for name, default, _ in rows if literal(default)}
    assert len(stated) > 10
    for name, text in stated.items():
        value = json.loads(text) if re.fullmatch(r"true|false|\d+", text) else text
        section, _, inner = name.partition(".")
        assert name in FIELDS and meaning(**{section: {inner: value} if inner else value}) == meaning(), name


def test_every_route_is_listed_with_its_parameters():
    rows = PAGES["api.md"].rows("route")
    stated = {route: set(spans(parameters)) for routes, _, parameters in rows for route in spans(routes)}
    real = {
        f"{method.upper()} {re.sub(r'{[^}]*}', '{id}', path)}": {
            each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"
        }
        - {"cursor", "limit"}
        for path, operations in openapi()["paths"].items()
        for method, operation in operations.items()
    }
    assert stated == real


def test_every_figure_is_listed_with_its_threshold():
    rows = PAGES["runbook.md"].rows("figure", "threshold")
    assert {literal(name): threshold for name, threshold, _ in rows} == {
        name: "at least " * gauge.is_minimum + f"{gauge.threshold:,}" for name, gauge in GAUGES.items()
    }


@pytest.mark.slow
def test_every_metric_is_listed(reader):
    families = text_string_to_metric_families(httpx.get(f"{reader.service}/metrics", timeout=60).text)
    served = {sample.name for family in families for sample in family.samples}
    stated = [literal(name) for name, _ in PAGES["runbook.md"].rows("metric")]
    listed = {name.replace("FIGURE", figure) for name in stated for figure in GAUGES}
    assert listed == {name for name in served if not name.startswith("process_")}


def test_every_event_is_listed():
    assert {name for names, _ in PAGES["alerts.md"].rows("event") for name in spans(names)} == set(
        get_args(EventType)
    )


def test_every_public_name_is_described():
    assert set(pagebell.__all__) <= set(PAGES["python.md"].spans)
    methods = {span.partition("(")[0] for row in PAGES["python.md"].rows("method") for span in spans(row[0])}
    assert methods == {name for name in vars(pagebell.Client) if not name.startswith("_")}
    for name, attributes in PAGES["python.md"].rows("record"):
        assert {field.name for field in fields(getattr(pagebell, literal(name)))} <= set(spans(attributes))
    attributes = {
        name for row in PAGES["architecture.md"].rows("attribute of `Message`") for name in spans(row[0])
    }
    assert attributes == {field.name for field in fields(pagebell.Message)}

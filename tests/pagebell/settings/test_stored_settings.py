"""Settings in the store: who wins, where credentials may go, and what follows from a change."""

import asyncio
import io

import pytest

from pagebell.operations.context import Context
from pagebell.operations.files.archive.restoring import restore_archive
from pagebell.operations.files.archive.writing import write_archive
from pagebell.operations.settings.editing import change_settings
from pagebell_core.clock import to_iso
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.stored_settings import StoredSettings
from pagebell_core.settings import Settings
from pagebell_core.store.settings_loading import refresh_settings
from pagebell_core.store.sqlite import open_sqlite
from tests.support.bench import Bench
from tests.support.web import sqlite_only

SMTP = "smtp://ann:tiger@mail.invalid:587"
OAUTH = {
    "smtp": "smtp://ann%40example.com@mail.invalid",
    "smtp_token_url": "https://tokens.invalid/",
    "smtp_client_id": "client",
    "smtp_client_secret": "tiger",
    "smtp_refresh_token": "tiger",
}
MODEL = {"model_url": "https://model.invalid/v1", "model": "small", "model_key": "tiger"}


async def seen_by(store, **environment):
    await refresh_settings(store, settings := Settings(**environment))
    return settings


async def test_another_process_sees_a_value_come_and_go(store):
    context, other = Context(store, Settings()), Settings()
    await change_settings(context, {"timezone": "Asia/Tokyo", "notify": "a@example.com, b@example.com"})
    await refresh_settings(store, other)
    assert (other.timezone, [each.url for each in other.notify]) == (
        "Asia/Tokyo",
        ["mailto:a@example.com", "mailto:b@example.com"],
    )
    await change_settings(context, {"timezone": None, "notify": ""})
    await refresh_settings(store, other)
    assert (other.timezone, other.notify, other.model_fields_set) == ("UTC", (), set())


async def test_writers_at_the_same_time_lose_nothing(store):
    changes = [{"model": "small"}, {"model_budget": "7"}, {"model_members": "true"}]
    await asyncio.gather(*(change_settings(Context(store, Settings()), each) for each in changes))
    settings = await seen_by(store)
    assert (settings.model, settings.model_budget, settings.model_members) == ("small", 7, True)


@sqlite_only
async def test_the_environment_wins_and_never_shares_a_login_with_the_store(store):
    await change_settings(Context(store, Settings()), OAUTH | MODEL | {"mail_from": "bell@example.com"})
    settings = await seen_by(store, smtp="smtp://other.invalid", model_key="from-the-environment")
    assert (settings.smtp, settings.smtp_refresh_token, settings.model_url) == (
        "smtp://other.invalid",
        None,
        None,
    )
    assert (settings.mail_from, settings.model) == ("bell@example.com", "small")
    with pytest.raises(InvalidInputError, match="the environment has PAGEBELL_MODEL_KEY"):
        await change_settings(Context(store, settings), {"model_url": "https://other.invalid"})


@sqlite_only
async def test_a_stored_value_that_this_machine_cannot_read_stops_nothing(store):
    await store.settings.save([StoredSettings(id="model", values={"model": "small", "model_budget": "lots"})])
    settings = await seen_by(store)
    assert (settings.model, settings.model_budget) == ("small", 1000)


@sqlite_only
@pytest.mark.parametrize(
    ("stored", "moved"),
    [
        ({"smtp": SMTP}, {"smtp": "smtp://ann:***@other.invalid:587"}),
        ({"smtp": SMTP}, {"smtp": "smtp://ann:***@mail.invalid:2525"}),
        ({"smtp": SMTP}, {"smtp": "smtp://bob:***@mail.invalid:587"}),
        (OAUTH, {"smtp": "smtp://ann%40example.com@other.invalid"}),
        (OAUTH, {"smtp_token_url": "https://other.invalid/"}),
        (MODEL, {"model_url": "https://other.invalid/v1", "model_key": "***"}),
    ],
)
async def test_a_credential_must_be_entered_again_for_another_server(store, stored, moved):
    await change_settings(context := Context(store, Settings()), stored)
    with pytest.raises(InvalidInputError, match="not sent to another server"):
        await change_settings(context, moved)
    assert (await seen_by(store)).stored == stored


@sqlite_only
async def test_a_models_key_stays_on_its_server_and_is_removed_for_another(store):
    context = Context(store, Settings())
    for change in (
        {"model_key": "tiger"},
        {"model_url": "https://model.invalid/v1"},
        {"model_url": "https://model.invalid/v2"},
    ):
        assert await change_settings(context, change) == []
        assert context.settings.model_key == "tiger"
    [note] = await change_settings(context, {"model_url": "http://model.invalid/v2"})
    assert ("key was removed" in note, context.settings.model_key) == (True, None)


@sqlite_only
@pytest.mark.parametrize(
    "bad",
    [
        {"smtp": "smtp://ann:tiger@mail.invalid:port"},
        {"smtp": "smtp://[tiger"},
        {"notify": "nobody"},
        {"notify": "channel:missing"},
        {"notify": "slack://***"},
        {"mail_from": "a@example.com\r\nBcc: b@example.com"},
        {"model_key": "tiger tiger"},
        {"model": "x" * 20_000},
        {"model_budget": "-1"},
    ],
)
async def test_bad_input_names_its_setting_and_changes_nothing(store, bad):
    with pytest.raises(InvalidInputError) as raised:
        await change_settings(Context(store, Settings()), {"timezone": "Asia/Tokyo"} | bad)
    assert ([raised.value.field], "tiger" in str(raised.value)) == ([*bad], False)
    assert (await seen_by(store)).stored == {}


async def test_a_new_time_zone_moves_the_next_check(store):
    bench = Bench(store)
    await bench.add(cronSyntax="0 12 * * *")
    await bench.check("<p>one</p>")
    await bench.poll()
    assert to_iso((await bench.state()).next_time)[11:16] == "12:00"
    await change_settings(bench.context, {"timezone": "Asia/Tokyo"})
    await bench.poll()
    assert to_iso((await bench.state()).next_time)[11:16] == "03:00"


async def test_an_archive_brings_the_settings_that_the_store_lacks(store, tmp_path):
    await change_settings(context := Context(store, Settings()), {"smtp": SMTP, "timezone": "Asia/Tokyo"})
    await write_archive(context, file := io.BytesIO(), lambda _: None)
    new = await open_sqlite(tmp_path / "new.sqlite")
    try:
        await change_settings(context := Context(new, Settings()), {"timezone": "Europe/Berlin"})
        report = await restore_archive(context, file, "backup", lambda _: None)
        assert (await seen_by(new)).stored == {"smtp": SMTP, "timezone": "Europe/Berlin"}
        assert report.notes == ["the setting timezone differs here, and stays as it is"]
    finally:
        await new.close()


def test_a_waiting_alert_moves_to_the_corrected_default_target(cli, site):
    site.serve("/", "<p>one</p>")
    site.serve("/revoked", "", status=401)
    site.serve("/hook", "")
    cli("settings", "set", f"notify={site.url('/revoked')}")
    cli("add", site.url(), "--name", "shop")
    site.serve("/", "<p>two</p>")
    assert "waits in the outbox" in cli("check", "--all").err
    cli("settings", "set", f"notify={site.url('/hook')}")
    assert "revoked" not in repr(cli("show", "shop"))
    cli("check", "--all")
    assert (len(site.requests("/revoked")), len(site.requests("/hook"))) == (1, 1)


def test_commands_use_the_stored_settings_and_show_no_credential(cli, monkeypatch, site, guarded):
    site.serve("/", "<p>one</p>")
    cli("settings", "set", "PAGEBELL_NOTIFY=ann@example.com")
    cli("add", site.url())
    site.serve("/", "<p>two</p>")
    cli("check", "--all", expect=None)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{guarded.url}\n"))
    shown = [cli("settings", "set", "smtp"), cli("settings", "list"), cli("doctor")]
    assert guarded.messages == [] and "accepts a session" in shown[-1].out
    cli("check", "--all")
    assert [each["X-RcptTo"] for each in guarded.messages] == ["ann@example.com"]
    shown += [
        cli("settings", "list", "--json"),
        cli("export", "-"),
        cli("export", "-", "--mask"),
    ]
    assert "tiger" not in repr(shown)
    assert "read at start" in cli("settings", "set", "listen=:80", expect=1).err

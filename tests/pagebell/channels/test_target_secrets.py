import pytest

from pagebell.importers.formats import cells
from pagebell_core.alerting.target_secrets import ready_to_send
from pagebell_core.clock import DAY
from pagebell_core.errors import DeliveryError, Retry
from pagebell_core.task.target import Target
from tests.pagebell.channels.sending import SECRET, change, received, send, set_channel, statuses
from tests.support.site import Response

X = "${PAGEBELL_SECRET_X}"


@pytest.mark.parametrize(
    ("written", "value", "url", "provider"),
    [
        (X, "https://example.com/a?b=c", "https://example.com/a?b=c", "webhook"),
        (f"https://example.com/{X}", "T1/B2/c3\n", "https://example.com/T1/B2/c3", "webhook"),
        (f"https://example.com/?a=1&t={X}", "a+b&c", "https://example.com/?a=1&t=a%2Bb%26c", "webhook"),
        (f"https://me:{X}@example.com/", "p@ss/", "https://me:p%40ss%2F@example.com/", "webhook"),
        (f"tgram://{X}/42", "123:abc", "tgram://123:abc/42", "tgram"),
        (f"mailto:{X}", "ann@example.com", "mailto:ann@example.com", "email"),
    ],
)
def test_a_secret_is_filled_in_as_its_place_needs_it(monkeypatch, written, value, url, provider):
    monkeypatch.setenv("PAGEBELL_SECRET_X", value)
    [target] = Target(url=written).split()
    filled = ready_to_send(target, trusted=True)
    assert (filled.url, filled.provider) == (url, provider)


@pytest.mark.parametrize(
    ("value", "trusted"), [("hunter2 is no URL", True), ("https://hunter2.example/", False)]
)
def test_a_secret_that_cannot_be_used_is_not_repeated(monkeypatch, value, trusted):
    monkeypatch.setenv("PAGEBELL_SECRET_X", value)
    with pytest.raises(DeliveryError, match="PAGEBELL_SECRET_X") as raised:
        ready_to_send(Target(url=X), trusted)
    assert (raised.value.retry, "hunter2" in str(raised.value)) == (Retry.TARGET, False)


@pytest.mark.parametrize("between", [",", " ", "; "])
def test_a_secret_after_a_url_in_a_cell_is_a_target_of_its_own(between):
    assert cells.targets(f"https://example.com/hook{between}{X}") == ["https://example.com/hook", X]


async def test_secrets_are_sent_but_neither_stored_nor_logged(bench, site, monkeypatch, capfd):
    values = {"PATH": "plainword", "TOKEN": "opensesame", "KEY": SECRET}
    for name, value in values.items():
        monkeypatch.setenv(f"PAGEBELL_SECRET_{name}", value)
    site.handle(
        "/plainword", lambda seen: Response(f"no {seen.path} for {seen.headers['X-Key']}", 400, "text/plain")
    )
    options = {"secret": "${PAGEBELL_SECRET_KEY}", "headers": {"X-Key": "Bearer ${PAGEBELL_SECRET_TOKEN}"}}
    saved = await set_channel(bench, site.url("/${PAGEBELL_SECRET_PATH}"), **options)
    await bench.add(notify=["channel:ops"])
    await change(bench, "one", "two")
    await send(bench)
    [request] = site.requests("/plainword")
    assert (request.headers["X-Key"], "webhook-signature" in request.headers) == ("Bearer opensesame", True)
    [entry] = await bench.store.outbox.find("dead", 1)
    kept = entry.to_json() + saved.channel.to_json() + "".join(capfd.readouterr())
    assert "alert given up" in kept
    assert [value for value in values.values() if value in kept] == []


async def test_alerts_wait_while_a_secret_is_unset(bench, site, monkeypatch):
    await bench.add(notify=[X])
    await change(bench, "one", "two")
    await send(bench)
    [entry] = await bench.store.outbox.find("waiting", 1)
    assert "PAGEBELL_SECRET_X is not set" in entry.last_error
    monkeypatch.setenv("PAGEBELL_SECRET_X", site.url("/a"))
    bench.clock.advance(DAY)
    await send(bench)
    assert (received(site, "/a"), await statuses(bench)) == (["two"], ["sent"])

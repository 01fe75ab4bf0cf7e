"""Request options, secrets and the address policy, as a user meets them."""

import json

from pagebell_core.addresses.resolver import Resolver
from tests.support.site import Response


def setting(**fields):
    return [word for name, value in fields.items() for word in ("--set", f"{name}={json.dumps(value)}")]


def verdict(cli, expect=0):
    return cli.json("check", "--all", expect=expect)[0]["verdict"]


def test_a_request_is_sent_as_the_task_describes_it(cli, site):
    site.serve("/", "<p>3 results")
    options = setting(
        body={"q": "boots"}, headers={"X-Team": "blue"}, cookies={"eu": "1"}, basicAuth="ann:pw"
    )
    assert cli("preview", site.url(), *options).out == "3 results\n"
    [seen] = site.requests()
    sent = [seen.headers[name] for name in ("Content-Type", "X-Team", "Cookie", "Authorization")]
    assert (seen.method, seen.json()) == ("POST", {"q": "boots"})
    assert sent == ["application/json", "blue", "eu=1", "Basic YW5uOnB3"]
    assert "Pagebell/" in seen.headers["User-Agent"]


def test_a_secret_reaches_the_site_and_nothing_else(cli, site):
    cli.set(secret_shop="tiger-lily", log_level="debug")
    site.handle("/", lambda seen: Response(f"<p>Visit {len(site.requests('/'))} by {seen.headers['X-Key']}"))
    site.serve("/hook", "")
    options = setting(headers={"X-Key": "${PAGEBELL_SECRET_SHOP}"}, cookies={"id": "tiger-cookie"})
    outcomes = [cli("add", site.url(), "--name", "shop", "--notify", site.url("/hook"), *options)]
    for command in ("check", "history", "diff", "show"):
        outcomes += [cli(command, "shop"), cli(command, "shop", "--json")]
    alert = site.requests("/hook")[0]
    assert site.requests("/")[0].headers["X-Key"] == "tiger-lily"
    assert alert.json()["current"]["textContent"] == "Visit 2 by ***"
    assert "${PAGEBELL_SECRET_SHOP}" in outcomes[-1].out
    assert "tiger" not in f"{outcomes} {alert.body} {cli('list', '--json')}"


def test_a_page_that_stops_being_a_404_is_a_change(cli, site):
    cli("add", site.url(), *setting(acceptStatus=[404]))
    site.serve("/", "<p>Tickets on sale")
    assert verdict(cli) == "changed"


def test_a_conditional_request_hides_no_edit(cli, site):
    page = Response("<h1>Shop</h1><p>Open", headers={"ETag": '"1"'})
    site.handle("/", lambda seen: Response("", 304) if seen.headers["If-None-Match"] else page)
    cli("add", site.url(), "--name", "shop")
    assert (verdict(cli), site.requests()[-1].headers["If-None-Match"]) == ("unchanged", '"1"')
    cli("edit", "shop", "--remove", "h1")
    cli("check", "shop")
    assert cli.json("history", "shop")[-1]["textContent"] == "Open"


def test_a_heavy_page_is_read_and_robots_are_obeyed(cli, site):
    site.serve("/", f"<h1>Big</h1>{'<p>filler</p>' * 30_000}")
    site.serve("/robots.txt", "User-agent: *\nDisallow: /")
    assert cli("preview", site.url(), "--selector", "h1").out == "Big\n"
    assert cli.json("preview", site.url(), *setting(robots=True), expect=2)["errorKind"] == "robots"


def test_the_public_setting_keeps_previews_and_checks_off_this_machine(cli, site):
    cli.set(addresses="public")
    assert "PAGEBELL_ADDRESSES" in cli("preview", site.url(), expect=2).err
    cli("add", site.url(), "--no-check")
    assert (verdict(cli, expect=2), site.requests()) == ("failed", [])


def test_previews_and_checks_take_the_proxy_of_the_environment(cli, site, monkeypatch):
    async def unknown(*_):
        return OSError("only the proxy knows the name")

    monkeypatch.setenv("http_proxy", site.url())
    monkeypatch.setattr(Resolver, "_look_up", unknown)
    site.serve("http://shop.invalid/", "<p>Open")
    assert cli("preview", "http://shop.invalid/").out == "Open\n"
    cli("add", "http://shop.invalid/")
    assert verdict(cli) == "unchanged"


def test_a_page_that_stays_cut_off_is_no_change_until_it_is_accepted(cli, site):
    cli.set(retry_delay="1ms")
    whole, unsized = "<html><body><p>One</p><p>Two</p></body></html>", {"Content-Length": None}
    site.serve("/", whole, headers=unsized)
    cli("add", site.url(), "--name", "page")
    verdicts = []
    for body in [whole, whole[:22], whole, *[whole[:22]] * 5]:
        site.serve("/", body, headers=unsized)
        verdicts.append(verdict(cli, expect=None))
    assert verdicts == ["unchanged", "failed", "unchanged", *["failed"] * 5]
    cli("accept", "page")
    assert verdict(cli) == "unchanged"
    site.serve("/", whole[:21].replace("One</p", "Three"), headers=unsized)
    assert verdict(cli, expect=None) == "changed"


def test_a_page_that_was_never_whole_becomes_the_baseline_in_the_end(cli, site):
    cli.set(retry_delay="1ms")
    site.serve("/", "<html><body><p>One<script>", headers={"Content-Length": None})
    cli("add", site.url(), expect=None)
    assert [verdict(cli, expect=None) for _ in range(4)] == ["failed", "failed", "baseline", "unchanged"]


def test_an_upgrade_that_begins_to_follow_a_refresh_is_no_change(cli, site, monkeypatch):
    site.serve("/", "<p>Redirecting", headers={"Refresh": "0; url=/real"})
    site.serve("/real", "<p>Version 1")
    with monkeypatch.context() as older:
        older.setattr("browser_worker.network.refresh.MAX_WAIT_SECONDS", -1)
        older.setattr("browser_worker.check_run.EXTRACTOR", 0)
        older.setattr("browser_worker.outcomes.EXTRACTOR", 0)
        cli("add", site.url())
    assert (verdict(cli), len(site.requests("/real"))) == ("unchanged", 1)
    site.serve("/real", "<p>Version 2")
    assert verdict(cli) == "changed"

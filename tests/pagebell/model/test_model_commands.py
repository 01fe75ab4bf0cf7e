"""Rules in plain language through the command line, with no service."""

import json

import pytest

from tests.pagebell.model.stand_in import completion, judged, shown
from tests.support.site import Response


@pytest.fixture
def watch(cli, site):
    """Adds the task `jobs`. Calling the result puts a new line on its page, and checks it."""
    lines = ["Our unchanging introduction"]

    def change(line):
        lines.append(line)
        site.serve("/jobs", "".join(f"<p>{each}</p>" for each in lines))
        return cli.json("check", "jobs")[0]

    def add(*flags):
        site.serve("/jobs", f"<p>{lines[0]}</p>")
        cli("add", site.url("/jobs"), "--name", "jobs", "--notify", site.url("/hook"), *flags)
        cli("check", "jobs")
        return change

    return add


def bodies(site, path="/hook"):
    return [request.json() for request in site.requests(path)]


def test_only_what_the_model_affirms_alerts_and_the_rest_stays_in_the_inbox(cli, site, model, watch):
    change = watch("--when", "about=Python", "--model-summary", "--notify", site.url("/other"))
    quiet, loud = change("Sales manager"), change("Python developer")

    assert quiet["reason"].endswith(
        "no alert, because the model finds the change not about “Python”: It lacks Python "
        "(it quotes “Sales manager”); the model's summary: Now says Sales manager"
    )
    assert (quiet["model"]["quiet"], loud["model"]["quiet"]) == (True, False)
    [body], [other] = bodies(site), bodies(site, "/other")
    answer = {"about": "Python", "relevant": True, "reason": "It names Python", "quote": "Python developer"}
    assert body["model"] == {"answers": [answer], "summary": "Now says Python developer", "error": None}
    assert other["model"] == body["model"]
    assert [shown(each)["added"] for each in model.requests] == [["Sales manager"], ["Python developer"]]
    assert not any(b"unchanging" in each.body or b"/jobs" in each.body for each in model.requests)
    assert model.requests[0].headers["Authorization"] == "Bearer sk-secret"
    assert [row["reason"] for row in cli.json("changes")] == [loud["reason"], quiet["reason"]]
    assert "It names Python" in " ".join(cli("show", "jobs").out.split())


def test_every_failure_sends_the_alert_and_says_so(cli, site, model, watch):
    change = watch("--when", "about=Python")
    failures = [
        ("its server answered HTTP 500", lambda _: Response("sk-secret", 500)),
        ("its server answered HTTP 429", lambda _: Response("", 429)),
        ("its server answered HTTP 307", lambda _: Response("", 307, headers={"Location": site.url("/x")})),
        ("its answer cannot be read", lambda _: Response("<html>")),
        ("its answer cannot be read", lambda _: Response('{"choices": [{"message": {"content": null}}]}')),
        ("its answer cannot be read", lambda _: Response(" " * 300_000)),
        ("its answer cannot be read", lambda _: completion("No, that is not relevant.")),
        ("its answer cannot be read", lambda request: judged(request, relevant="false")),
        ("its answer quotes nothing", lambda request: judged(request, quote="")),
        ("it quotes words that are not in the change", lambda request: judged(request, quote="unchanging")),
    ]

    def alerts_because(cause):
        count = len(bodies(site))
        row = change(f"Manager {count}")
        [body] = bodies(site)[count:]
        assert body["model"]["error"] == row["model"]["error"] == cause
        assert f"not judged by the model, because {cause}" in body["reason"]
        assert "sk-secret" not in json.dumps([body, row])

    for cause, model.answer in failures:
        alerts_because(cause)
    assert not site.requests("/x")
    cli.set(model_timeout="1s")
    model.hang_on("Manager")
    alerts_because("it did not answer within 1s")
    asked = len(model.requests)
    cli.set(model_budget=asked)
    alerts_because(f"its daily budget of {asked} is used up")
    cli.set(model_budget=100, model_url="")
    alerts_because("no model is set")
    assert "about lets every change through" in cli("edit", "jobs", "--tag", "a").err
    assert len(model.requests) == asked == len(failures) + 1
    cli.set(**model.settings)
    model.server.stop()
    alerts_because("it cannot be reached")


def test_targets_and_channels_with_their_own_wordings_share_one_request(cli, site, model, watch):
    site.serve("/ops", "ok")
    cli("channels", "set", "ops", site.url("/ops"), "--when", "about=Rust")
    change = watch()
    targets = [site.url("/hook"), {"url": site.url("/other"), "when": {"about": "Python"}}, "channel:ops"]
    cli("edit", "jobs", "--set", f"notify={json.dumps(targets)}")
    change("Python developer"), change("Rust developer")

    assert [body.get("model") for body in bodies(site)] == [None, None]
    for path, wording in (("/other", "Python"), ("/ops", "Rust")):
        [body] = bodies(site, path)
        assert [each["about"] for each in body["model"]["answers"]] == [wording]
    assert len(model.requests) == 2


def test_replay_takes_stored_answers_and_asks_once_about_a_new_wording(cli, model, watch, tmp_path):
    change = watch("--when", "about=Python")
    change("Rust developer"), change("Python developer"), change("Rust trainer")

    def alerted(*flags):
        return [row["alerted"] for row in cli.json("replay", "jobs", *flags) if row["verdict"] == "changed"]

    assert (alerted(), len(model.requests)) == ([False, True, False], 3)
    assert (alerted("--when", "about=Rust"), len(model.requests)) == ([True, False, True], 6)
    assert "1 alert in" in cli("replay", "jobs", "--when", "about=Rust").out
    before = cli.json("history", "jobs")
    cli("export", tmp_path / "all.pagebell")
    cli.set(home=tmp_path / "second", store="")
    cli("import", tmp_path / "all.pagebell")
    assert cli.json("history", "jobs") == before
    assert (alerted("--when", "about=Rust"), len(model.requests)) == ([True, False, True], 6)
    model.server.stop()
    assert "has not judged 3 changes" in cli("replay", "jobs", "--when", "about=Go").err


def test_a_site_tells_people_and_programs_only_of_the_pages_that_the_model_affirms(cli, site, model):
    def publish(**pages):
        site.serve("/docs/", "".join(f"<a href='/docs/{name}'>Page</a>" for name in "abcd"))
        for name in "abcd":
            site.serve(
                f"/docs/{name}", f"<p>{pages.get(name, 'Gone')}</p>", status=200 if name in pages else 404
            )

    publish(a="Alpha", b="Beta", c="Python two")
    person = site.url("/other").replace("http", "gotify") + "/token"
    flags = ("--name", "docs", "--site", "--when", "about=Python", "--set", "focus=page")
    cli("add", site.url("/docs/"), *flags, "--notify", site.url("/hook"), "--notify", person)
    publish(a="Alpha sales", b="Beta", c="Python two")
    cli("check", "docs")
    assert bodies(site) == bodies(site, "/other/message") == []
    publish(a="Alpha again", b="Beta Python", d="Python three")
    cli("check", "docs")

    assert {body["type"] for body in bodies(site)} == {"page.changed", "page.added", "page.removed"}
    [message] = bodies(site, "/other/message")
    assert "1 page added, 1 removed, 1 changed" in message["title"]
    assert "Beta Python" in message["message"]
    assert "Alpha" not in message["message"]
    assert len(model.requests) == 5


def test_a_list_is_judged_by_the_items_that_changed(cli, site, model):
    def publish(*titles):
        site.serve("/jobs", "".join(f"<li><a href='/{len(each)}'>{each}</a>" for each in titles))
        return cli.json("check", "jobs")[0]

    site.serve("/jobs", "<li><a href='/6'>Python</a>")
    flags = ("--items", "li", "--when", "lines=new", "--when", "about=Python")
    cli("add", site.url("/jobs"), "--name", "jobs", "--notify", site.url("/hook"), *flags)
    publish("Python"), publish("Sales", "Python"), publish("Python"), publish("Python", "Python lead")
    assert [len(body["diff"]["added"]) for body in bodies(site)] == [1]
    assert len(model.requests) == 2


def test_cron_prints_nothing_of_a_change_that_the_model_keeps_quiet(cli, site, model, watch):
    watch("--when", "about=Python")
    site.serve("/jobs", "<p>Sales manager</p>")
    outcome = cli("check", "jobs", "--changes-only")
    assert (outcome.out, outcome.err) == ("", "")
    site.serve("/jobs", "<p>Python developer</p>")
    assert "+ Python developer" in cli("check", "jobs", "--changes-only").out

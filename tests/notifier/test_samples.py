"""`pagebell test-alert`, and that no provider gives a secret away."""

import base64

import pytest

from tests.notifier.targets import change, host, import_task
from tests.notifier.twilio import ACCOUNT, CALLS, TOKEN, Twilio, refusal
from tests.support.site import Response


def test_each_target_has_its_result(cli, site):
    good, bad = cli.json("test-alert", site.url("/"), site.url("/gone"), expect=2)
    assert (good["target"], good["status"], bad["status"]) == (site.url("/"), "sent", "failed")
    assert "404" in bad["error"]
    assert site.requests("/")[0].json()["test"] is True


@pytest.mark.parametrize("arguments", [["shop"], ["Shop"], ["--task", "sh"]])
def test_a_tasks_targets_get_a_marked_sample_and_nothing_is_stored(cli, site, arguments):
    import_task(
        cli, site, notify=[{"url": f"json://{host(site)}/", "template": {"subject": "{{ task.alias }}!"}}]
    )
    assert cli("test-alert", *arguments).out == "sent    json://***\n"
    assert [request.json()["title"] for request in site.requests()] == ["[Test] Shop!"]
    assert cli.json("history", "shop") == []


def test_without_arguments_the_default_targets_are_tried(cli, mail):
    assert "nothing to test" in cli("test-alert", expect=1).err
    cli.set(smtp=mail.url, notify="mailto:a@example.com")
    cli("test-alert")
    assert mail.messages[0]["Subject"].startswith("[Test] Pagebell: ")


def test_a_failing_template_fails_the_test(cli, site):
    import_task(cli, site, notify=[{"url": site.url("/"), "template": "{{ nothing }}"}])
    assert "its template failed: 'nothing' is undefined" in cli("test-alert", "shop", expect=2).out


def test_no_provider_leaks_a_secret(cli, site, mail):
    """Every peer refuses, and quotes what it was sent where its protocol has room for that."""
    login = base64.b64encode(f"{ACCOUNT}:{TOKEN}".encode()).decode()
    cli.set(**Twilio(site).settings, smtp=mail.url, log_level="debug", webhook_secret="whsec_hushhush")
    mail.refuse(*["451 whsec_hushhush"] * 2)
    site.handle(CALLS, lambda request: refusal(500, 20500, f"{TOKEN} {request.headers['Authorization']}"))
    site.handle("/", lambda request: Response(f'{{"error": "{request.headers["Authorization"]}"}}', 500))
    notify = [
        "mailto:a@example.com",
        "tel:+15551234567",
        {"url": site.url("/?token=hushhush1"), "headers": {"Authorization": "Bearer hushhush2"}},
        f"json://user:hushhush3@{host(site)}/hushhush4",
        f"ntfy://{host(site)}/hushhush5?token=hushhush6",
        f"ntfy://user:hushhush7@{host(site)}/topic",
    ]
    outcomes = [change(cli, site, "Price: 449", notify=notify), cli("test-alert", "shop", expect=2)]
    assert outcomes[1].out.count("failed  ") == len(notify)
    outcomes += [cli("show", "shop"), cli("list", "--json")]
    shown = "".join(outcome.out + outcome.err for outcome in outcomes)
    assert "Bearer ***" in shown
    for secret in ("hushhush", login, base64.b64encode(b"user:hushhush7").decode()):
        assert secret not in shown

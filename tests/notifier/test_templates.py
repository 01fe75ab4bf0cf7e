"""A target's own subject and body."""

import pytest
from standardwebhooks import Webhook

from tests.notifier.alerts import deliver
from tests.notifier.targets import change, host, import_task

SECRET = "whsec_c2VjcmV0c2VjcmV0"
AWKWARD = '", "admin": true, "x": "\\ <b>{{ 7 * 7 }}</b> 招'


def test_a_mail_has_the_templates_subject_and_escaped_html(cli, site, mail):
    cli.set(smtp=mail.url)
    template = {"subject": "{{ task.alias }}\r\nBcc: x", "body": "<i>Now</i> {{ current.textContent }}"}
    change(cli, site, "<b>449</b>", notify=[{"url": "mailto:a@example.com", "template": template}])
    [message] = mail.messages
    assert (message["Subject"], message["Bcc"]) == ("Shop Bcc: x", None)
    assert message.get_body("plain").get_content().strip() == "<i>Now</i> <b>449</b>"
    assert "<i>Now</i> &lt;b&gt;449&lt;/b&gt;" in message.get_body("html").get_content()


@pytest.mark.parametrize(
    "template",
    [
        '{"text": {{ current.textContent | tojson }}}',
        '{"text": "{{ current.textContent }}"}',
        '{{ {"text":\n diff.added[0]} | tojson }}',
        '{% set t %}{{ diff.added[0] }}{% endset %}{"text": "{{ t }}"}',
    ],
)
def test_a_webhook_posts_and_signs_json_that_the_page_cannot_break(cli, site, template):
    change(cli, site, AWKWARD, notify=[{"url": site.url("/"), "secret": SECRET, "template": template}])
    [request] = site.requests("/")
    assert Webhook(SECRET).verify(request.body, dict(request.headers)) == {"text": AWKWARD}
    assert request.headers["Content-Type"] == "application/json"


async def test_a_body_that_is_not_json_is_posted_as_text(site):
    await deliver({"url": site.url("/"), "template": "[Shop] {{ diff.added[0] }}{% if error %}!{% endif %}"})
    [request] = site.requests()
    assert request.body == b"[Shop] Price: 449 EUR"
    assert request.headers.get_all("Content-Type") == ["text/plain; charset=utf-8"]


async def test_apprise_sends_the_templates_words_alone(site):
    await deliver(
        {"url": f"json://{host(site)}/", "template": {"subject": "{{ type }}", "body": "{{ subject }}"}}
    )
    body = site.requests()[0].json()
    assert (body["title"], body["message"]) == ("page.changed", "Coffee: Price: 499 EUR → Price: 449 EUR")


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ subject ", "line 1 is not valid Jinja"),
        ("{{ text | shout }}", "no filter named 'shout'"),
        ("{{ text | safe }}", "always escaped"),
        ("{% include 'alert.txt' %}", "cannot load other templates"),
        ("{{ text.__class__ }}", "off limits"),
        ("{{" + "(" * 3000, "nested too deeply"),
        ({"title": "x"}, "a template is a text"),
    ],
    ids=range(7),
)
def test_a_bad_template_is_refused_when_the_task_is_read(cli, site, template, cause):
    outcome = import_task(cli, site, expect=2, notify=[{"url": site.url("/"), "template": template}])
    assert cause in outcome.out + outcome.err


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ subjcet }}", "'subjcet' is undefined"),
        ("{{ text | attr('__class__') }}", "unsafe"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "too long"),
        ("{{ 9 ** (9 ** 9) }}", "too long"),
        ("{{ 'a' * 10 ** 9 }}", "too much memory"),
        ("{{ '%999999999d' % 1 }}", "too much memory"),
        ("{% for a in range(99999) %}{{ text }}{% endfor %}", "more than 256 KiB"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recurses too deeply"),
        ('{"text": {{ subject }}}', "valid JSON"),
        ("{% if error %}x{% endif %}", "writes nothing"),
    ],
)
async def test_a_template_that_fails_loses_no_alert(site, template, cause):
    assert (await deliver({"url": site.url("/"), "template": template})).status == "sent"
    body = site.requests()[0].json()
    assert body["diff"]["added"] == ["Price: 449 EUR"]
    assert cause in body["templateError"]


def test_the_standard_mail_says_that_the_template_failed(cli, site, mail):
    cli.set(smtp=mail.url)
    change(cli, site, "Price: 449", notify=[{"url": "mailto:a@example.com", "template": "{{ 1 / 0 }}"}])
    for part in ("plain", "html"):
        content = mail.messages[0].get_body(part).get_content()
        assert "the template failed: division by zero" in content
        assert "449" in content

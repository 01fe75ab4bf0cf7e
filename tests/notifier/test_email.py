import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.notifier.alerts import NOW, deliver
from tests.support.mail import MailServer

TO = "mailto:ops@example.com"
LOGIN = ("bell@example.com", "p@ss/word")


async def test_a_mail_has_a_text_part_and_an_html_part_with_the_changed_words(mail):
    entry = await deliver(TO, {"smtp": mail.url, "mail_from": "Bell <bell@example.com>"})
    [message] = mail.messages
    assert (entry.status, entry.attempts) == ("sent", 1)
    assert (message["From"], message["X-RcptTo"]) == ("Bell <bell@example.com>", "ops@example.com")
    assert message["Subject"] == "Coffee: Price: 499 EUR → Price: 449 EUR"
    text, html = (part.get_content() for part in message.iter_parts())
    assert {"- Price: 499 EUR", "+ Price: 449 EUR"} <= set(text.splitlines())
    assert [mark.text() for mark in LexborHTMLParser(html).css("del, ins")] == ["499", "449"]


@pytest.mark.parametrize("domain", ["example.com", "alerts.monitoring.some-long-department.example.com"])
async def test_the_mails_of_a_task_form_one_thread(mail, domain):
    settings = {"smtp": mail.url, "mail_from": f"bell@{domain}"}
    sent = [
        await deliver(TO, settings, task=task, position=place) for task, place in [(1, 0), (1, 1), (2, 0)]
    ]
    assert len({entry.alert.thread for entry in sent}) == 2
    for entry, message in zip(sent, mail.messages, strict=True):
        # Mail programs compare the raw values, so an encoded word would break the thread.
        raw = {name: value.strip() for name, value in message.raw_items()}
        assert raw["Message-ID"] == f"<{entry.alert.id}@{domain}>"
        assert raw["References"] == raw["In-Reply-To"] == f"<{entry.alert.thread}@{domain}>"


async def test_text_and_domains_outside_ascii_arrive(mail):
    settings = {"smtp": mail.url, "mail_from": "Glöckchen <bell@müller.example>"}
    await deliver("ops@bücher.example", settings, alias="招聘 🔔", old="休息", new="招聘")
    [message] = mail.messages
    assert message["Subject"] == "招聘 🔔: 休息 → 招聘"
    assert message["From"] == "Glöckchen <bell@xn--mller-kva.example>"
    assert message["X-RcptTo"] == "ops@xn--bcher-kva.example"
    assert "+ 招聘" in message.get_body("plain").get_content()


async def test_a_domain_is_encoded_by_idna_2008(mail):
    await deliver("ops@Straße.test", {"smtp": mail.url, "mail_from": "bell@faß.test"})
    [message] = mail.messages
    assert (message["X-RcptTo"], message["From"]) == ("ops@xn--strae-oqa.test", "bell@xn--fa-hia.test")


def test_add_refuses_a_domain_that_cannot_be_encoded(cli, site):
    assert "not a valid domain" in cli("add", site.url(), "--notify", "ops@-ß.test", expect=1).err


async def test_a_long_subject_outside_ascii_keeps_its_spaces(mail):
    name = "Privacy Policy of the Harbour Office: “contact us.” → “contact us directly” für alle Gäste"
    for length in range(60, len(name), 7):
        await deliver(TO, {"smtp": mail.url}, alias=name[:length].strip(), old="a", new="b")
        assert mail.messages[-1]["Subject"] == f"{name[:length].strip()}: a → b"


async def test_a_mailbox_outside_ascii_is_sent_as_utf8(mail):
    entry = await deliver("jörg@example.com", {"smtp": mail.url, "mail_from": "glöckchen@example.com"})
    assert (entry.status, mail.messages[0]["X-RcptTo"]) == ("sent", "jörg@example.com")


@pytest.mark.parametrize("text", ["x\r\nBcc: y@example.com", "=?utf-8?q?x=0D=0ABcc:_y@example.com?="])
async def test_page_text_stays_inside_the_subject(mail, text):
    await deliver(TO, {"smtp": mail.url}, alias=text, old="a", new=text)
    [message] = mail.messages
    assert (message["Bcc"], message["X-RcptTo"]) == (None, "ops@example.com")
    assert message["Subject"].isprintable()


@pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")
@pytest.mark.parametrize("tls", ["starttls", "implicit"])
async def test_it_logs_in_over_tls(tls, tmp_path, monkeypatch):
    with MailServer(tls=tls, login=LOGIN) as mail:
        monkeypatch.setenv("SSL_CERT_FILE", mail.write_ca(tmp_path / "ca.pem"))
        entry = await deliver(TO, {"smtp": mail.url})
    assert (entry.status, mail.logins) == ("sent", [LOGIN])
    assert mail.messages[0]["From"] == "Pagebell <bell@example.com>"


@pytest.mark.parametrize(
    ("tls", "cause"), [(None, "use smtps://"), ("starttls", "certificate"), ("implicit", "certificate")]
)
async def test_no_password_is_sent_without_trusted_tls(tls, cause):
    with MailServer(tls=tls, login=LOGIN) as mail:
        entry = await deliver(TO, {"smtp": mail.url})
    assert (entry.status, mail.logins, mail.messages) == ("waiting", [], [])
    assert cause in entry.last_error


@pytest.mark.parametrize(("reply", "status"), [("451 Try later", "waiting"), ("550 Not here", "dead")])
@pytest.mark.parametrize("refused", ["message", "recipient"])
async def test_4xx_is_retried_and_5xx_is_final(mail, refused, reply, status):
    if refused == "message":
        mail.refuse(reply)
    else:
        mail.refused_recipients["ops@example.com"] = reply
    entry = await deliver(TO, {"smtp": mail.url})
    assert (entry.status, entry.last_error) == (status, f"the mail server answered {reply}")


async def test_an_address_that_the_server_cannot_take_is_not_tried_again():
    with MailServer(utf8=False) as mail:
        entry = await deliver("mailto:jörg@example.com", {"smtp": mail.url})
    assert (entry.status, entry.last_error) == ("dead", "the mail server takes no address outside ASCII")


@pytest.mark.parametrize(
    ("name", "settings", "greeting"),
    [
        ("a.example", {"smtp_name": "relay.example"}, "relay.example"),
        ("a.example", {"mail_from": "bell@c.example"}, "a.example"),
        ("laptop", {"url": "https://b.example/", "mail_from": "bell@c.example"}, "b.example"),
        ("laptop.local", {"url": "http://127.0.0.1/", "mail_from": "bell@c.example"}, "c.example"),
        ("localhost.localdomain", {}, "pagebell.internal"),
    ],
)
async def test_it_greets_with_a_full_name(mail, monkeypatch, name, settings, greeting):
    monkeypatch.setattr("socket.gethostname", lambda: name)
    await deliver(TO, {"smtp": mail.url, **settings})
    assert mail.greetings == [greeting]


async def test_a_server_that_is_down_is_tried_again(mail):
    mail.stop()
    entry = await deliver(TO, {"smtp": mail.url})
    assert (entry.status, entry.attempts) == ("waiting", 1)
    assert entry.due_at > NOW


async def test_without_a_server_the_mail_waits_and_no_try_is_counted():
    entry = await deliver(TO, {"max_attempts": 1})
    assert (entry.status, entry.attempts) == ("waiting", 0)
    assert "set PAGEBELL_SMTP" in entry.last_error


@pytest.mark.parametrize(
    ("url", "recipients"),
    [
        ("mailto://ops@example.com", ["ops@example.com"]),
        ("MAILTO://ops@example.com,sales@example.com/", ["ops@example.com", "sales@example.com"]),
        (
            "mailto:ops@example.com?subject=Hi&cc=sales%40example.com",
            ["ops@example.com", "sales@example.com"],
        ),
    ],
)
def test_a_mail_link_is_read_as_people_write_it(cli, mail, url, recipients):
    cli.set(smtp=mail.url)
    cli("test-alert", url)
    assert sorted(message["X-RcptTo"] for message in mail.messages) == recipients

"""A new user's jobs, through the screens alone: from an empty home under `pagebell run` to the mail."""

import re
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from tests.pagebell.settings.conftest import LOGIN, guarded  # noqa: F401
from tests.support.deployment import Deployment
from tests.support.waiting import eventually
from tests.support.web import PASSWORD, chromium, open_page  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]
expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 390, "height": 844}}


@pytest.fixture
def mail(guarded):  # noqa: F811
    return guarded


@pytest.fixture
def dashboard(chromium, tmp_path, mail):  # noqa: F811
    """Start Pagebell without any setting for alerts. The delay keeps a mere retry from sending a mail."""

    @asynccontextmanager
    async def opened(settings=None, **options):
        with Deployment(tmp_path, retry_delay="1h", **settings or {}) as pagebell:
            service = pagebell.start("run").wait_until_started()
            address = re.search(r"the dashboard is at (\S+)", service.log)[1]
            async with open_page(chromium, address, **options) as page:
                await page.goto("/")
                yield page
                assert page.problems == []

    return opened


def sell_at(site, price):
    site.serve("/", f"<title>Espresso machine</title><h1>Espresso machine</h1><p class=price>${price}.00</p>")


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def follow(page, name):
    await page.get_by_role("link", name=name, exact=True).first.click()


async def watch_price(page, site, notify=""):
    await follow(page, "Add")
    await page.get_by_label("Which page").fill(site.url())
    await press(page, "Choose what and when…")
    await expect(page.get_by_label("Alert when")).to_be_visible()
    await page.wait_for_load_state("domcontentloaded")  # The script that switches to Price has then run.
    await page.get_by_label("Alert when").select_option(label="The price falls below")
    await expect(page.get_by_role("radio", name="Price", exact=True)).to_be_checked()
    await page.get_by_label("Value", exact=True).fill("200")
    await page.get_by_label("Alerts to").fill(notify)
    await press(page, "Add task")
    await expect(page.locator(".timeline")).to_contain_text("baseline")


async def enter_mail_server(page, mail, password=LOGIN[1]):
    await page.get_by_label("Server", exact=True).fill("127.0.0.1")
    await page.get_by_label("Port").fill(str(mail.port))
    await page.get_by_label("User name").fill(LOGIN[0])
    await page.get_by_label("Password", exact=True).fill(password)


async def check_at(page, site, price):
    sell_at(site, price)
    await follow(page, "Tasks")
    await follow(page, "Espresso machine")
    await press(page, "Check now")
    await expect(page.locator("#task")).to_contain_text(re.compile(rf"\b{price}\b"))


async def log_in(page, email):
    await follow(page, "Account")
    await press(page, "Log out")
    await page.get_by_label("Email").fill(email)
    await page.get_by_label("Password").fill(PASSWORD)
    await press(page, "Log in")


async def alerts_in(mail):
    """Wait for an alert, and return the recipient and the text of each."""
    found = await eventually(lambda: [each for each in mail.messages if "[Test]" not in each["Subject"]])
    return [(each["X-RcptTo"], each.get_body(("plain",)).get_content()) for each in found]


async def test_mail_me_when_this_price_falls_below_200(dashboard, site, mail):
    sell_at(site, 249)
    async with dashboard(**PHONE) as page:
        await watch_price(page, site)
        await follow(page, "Set up alerts")
        await page.get_by_label("Send alerts to").fill("ann@example.com")
        await press(page, "Save")

        await page.get_by_label("Provider").select_option(label="Fastmail")
        await expect(page.get_by_label("Encryption")).to_have_value("tls")
        await page.get_by_label("Provider").select_option(label="Another server")
        await enter_mail_server(page, mail, "a wrong one")
        await press(page, "Save and send a test")
        await expect(page.locator(".notice.bad")).to_contain_text("535 5.7.8")
        await page.get_by_label("Password", exact=True).fill(LOGIN[1])
        await page.get_by_role("button", name="Save and send a test").dblclick()
        await expect(page.locator(".notice.good")).to_contain_text("250 OK")
        await page.reload()
        await page.go_back()
        await expect(page.get_by_label("Password", exact=True)).to_have_value("")

        await check_at(page, site, 219)
        await check_at(page, site, 189)
        [(to, text)] = await alerts_in(mail)
        assert (to, "189" in text, len(mail.messages)) == ("ann@example.com", True, 2)


async def add_accounts(page):
    """Make the admin root and the member bob."""
    await follow(page, "Account")
    await page.get_by_label("Email").fill("root@example.com")
    await page.get_by_label("Password").fill(PASSWORD)
    await page.get_by_label("Repeat it").fill(PASSWORD)
    await press(page, "Make the account")
    await follow(page, "Account")
    await follow(page, "Users")
    await page.get_by_label("Email").fill("bob@example.com")
    await page.get_by_label("First password").fill(PASSWORD)
    await press(page, "Add the user")


async def test_with_accounts_on_mongodb_a_waiting_mail_goes_out_once_there_is_a_server(
    dashboard, site, mail, mongo_url
):
    sell_at(site, 249)
    async with dashboard({"store": mongo_url}, color_scheme="dark") as page:
        await add_accounts(page)
        await watch_price(page, site, "root@example.com")
        await check_at(page, site, 189)
        await follow(page, "Alerts")
        await eventually(lambda: shows(page, "no mail server is set"))

        await log_in(page, "bob@example.com")
        await expect(page.get_by_role("navigation", name="Main")).to_have_text(
            "Changes Tasks Channels Account"
        )
        assert (await page.goto("/settings/mail")).status == 403

        await log_in(page, "root@example.com")
        await follow(page, "Tasks")
        await follow(page, "Espresso machine")
        await follow(page, "Set up the mail server")
        await enter_mail_server(page, mail)
        await press(page, "Save")
        [(to, text)] = await alerts_in(mail)
        assert (to, "189" in text) == ("root@example.com", True)


async def test_a_member_on_mongodb_gets_the_mail_without_naming_a_target(dashboard, site, mail, mongo_url):
    sell_at(site, 249)
    async with dashboard({"store": mongo_url, "member_networks": "127.0.0.1"}, **PHONE) as page:
        await add_accounts(page)
        await follow(page, "Settings")
        await follow(page, "Set up: Mail server")
        await enter_mail_server(page, mail)
        await press(page, "Save")

        await log_in(page, "bob@example.com")
        await watch_price(page, site)
        await expect(page.get_by_text("alerts nobody")).to_have_count(0)
        await check_at(page, site, 189)
        [(to, text)] = await alerts_in(mail)
        assert (to, "189" in text) == ("bob@example.com", True)


async def shows(page, text):
    await page.reload()
    return text in await page.locator("main").inner_text()


async def test_a_channel_as_the_default_target_gets_a_change_by_mail_and_webhook(dashboard, site, mail):
    site.serve("/hook", "")
    sell_at(site, 249)
    async with dashboard() as page:
        await follow(page, "Settings")
        await follow(page, "Set up: Mail server")
        await enter_mail_server(page, mail)
        await press(page, "Save")
        await follow(page, "Set up: Channels")
        await page.get_by_label("Name", exact=True).fill("team")
        await page.get_by_label("Addresses").fill(f"ann@example.com\n{site.url('/hook')}")
        await press(page, "Add the channel")
        await follow(page, "Settings")
        await follow(page, "Set up: Default targets")
        await press(page, "+ channel:team")
        await press(page, "Save")

        await follow(page, "Changes")
        await page.get_by_label("Which page").fill(site.url())
        await press(page, "Watch the page")
        await expect(page.locator(".timeline")).to_contain_text("baseline")
        await expect(page.get_by_text("alerts nobody")).to_have_count(0)
        await check_at(page, site, 219)
        assert [to for to, _ in await alerts_in(mail)] == ["ann@example.com"]
        [hook] = await eventually(lambda: site.requests("/hook"))
        assert "219" in hook.json()["current"]["textContent"]

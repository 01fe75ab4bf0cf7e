"""Screenshots compared, with a real browser."""

import io

import pytest
from PIL import Image

from browser_worker.browser.locate import find_browser
from tests.support.mail import MailServer

pytestmark = pytest.mark.browser

OUTLINE = (229, 0, 125)


def chart(bar=100, advert="red"):
    boxes = f"<div style='width:{bar}px;height:20px;background:navy'></div>"
    return f"<body style='margin:40px'>{boxes}<p id=ad style='height:90px;background:{advert}'></p>"


def test_only_a_change_past_the_tolerance_and_outside_the_masks_alerts_with_its_area_marked(
    cli, site, tmp_path
):
    def see(**page):
        site.serve("/", chart(**page))
        return cli.json("check", "n")[0]

    with MailServer() as mail:
        cli.set(browser=find_browser(None), smtp=mail.url, notify="mailto:me@example.com")
        site.serve("/", chart())
        cli("add", site.url(), "--name", "n", "--set", 'visual={"tolerance": 100, "mask": "#ad"}')
        assert see(bar=104, advert="green")["verdict"] == "unchanged"
        drifted = see(bar=108)
        assert (drifted["verdict"], "of the picture changed, in 1 area" in drifted["reason"]) == (
            "changed",
            True,
        )
    [message] = mail.messages
    images = [part for part in message.walk() if part.get_content_type() == "image/jpeg"]
    html = message.get_body(["html"]).get_content()
    assert [f"cid:{image['Content-ID'].strip('<>')}" in html for image in images] == [True, True]
    cli("screenshot", "n", "latest.jpg")
    assert (tmp_path / "latest.jpg").read_bytes() == images[1].get_content()
    on_the_frame = Image.open(io.BytesIO(images[1].get_content())).getpixel((144, 33))
    assert on_the_frame == pytest.approx(OUTLINE, abs=60)
    assert [row["verdict"] for row in cli.json("replay", "n")] == ["baseline", "unchanged", "changed"]


def test_each_new_look_passes_a_rule_against_flapping_and_is_told_everywhere(cli, site):
    cli.set(browser=find_browser(None), notify=site.url("/hook"))
    site.serve("/hook", "")
    site.serve("/", chart())
    cli("add", site.url(), "--name", "n", "--visual", "--when", "notSeenFor=1h")
    for bar in (200, 300, 200):
        site.serve("/", chart(bar))
        cli("check", "n")
    first, second = [request.json()["reason"] for request in site.requests("/hook")]
    for told in (first, second, cli("diff", "n").out, cli("replay", "n").out):
        assert "of the picture changed" in " ".join(told.split())
    assert [row["alerted"] for row in cli.json("replay", "n")] == [False, True, True, False]


def test_a_visual_task_cannot_use_plain_http(cli, site):
    assert "visual needs the browser" in cli("add", site.url(), "--visual", "--engine", "http", expect=1).err

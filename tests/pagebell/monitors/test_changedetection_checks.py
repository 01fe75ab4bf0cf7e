"""An imported watch gives the text and the alerts that it gave in changedetection.io."""

import json

import pytest

from tests.support.mail import MailServer
from tests.support.peers import UUID, backup

PAGE = """<nav>Home</nav><main><p>Tea 4 € SPONSORED<p>Cake 3 €<p>Begin ads<p>Buy<p>End ads now<p>Cake 3 €
<p class=ad>Advert<p>Apple 10 €</main><table><tr><td>v1.2<tr><td>V3.4</table>"""


def condition(operator, value, field="extracted_number"):
    return {"field": field, "operator": operator, "value": value}


def product(page):
    price, _, stock = page.partition(" ")
    offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR", "availability": stock or "InStock"}
    data = {"@context": "https://schema.org", "@type": "Product", "name": "Lamp", "offers": offer}
    return f'<script type="application/ld+json">{json.dumps(data)}</script><h1>Lamp</h1>'


@pytest.mark.parametrize(
    ("watch", "text"),
    [
        (
            {
                "include_filters": ["main", "#absent"],
                "subtractive_selectors": [".ad,"],
                "ignore_text": ["sponsored", "/begin.*end ads/si"],
                "remove_duplicate_lines": True,
                "sort_text_alphabetically": True,
            },
            "Apple 10 €\nCake 3 €",
        ),
        ({"extract_lines_containing": ["CAKE", "tea"], "extract_text": [r"/(\d+) €/"]}, "4\n3\n3"),
        ({"extract_text": [r"/v[\d.]+/m", "apple", r"/^\w+/"]}, "v1.2\nApple\nHome"),
        ({"include_filters": ["//table/tr[2]"]}, "V3.4"),
    ],
)
def test_the_text(moved, watch, text):
    moved.take(backup({"url": moved.url, **watch}))
    assert moved.check(PAGE)["textContent"] == text


def test_a_jq_filter_that_picks_values(moved):
    moved.take(
        backup({"url": moved.url, "include_filters": ["jq:.items[] | select(.stock > 0) | .short_name"]})
    )
    items = [{"short_name": "tea", "stock": 0}, {"short_name": "cake", "stock": 2}]
    assert moved.check(json.dumps({"items": items}), content_type="application/json")["textContent"] == "cake"


@pytest.mark.parametrize(
    ("watch", "pages"),
    [
        ({"ignore_text": ["updated"]}, ["a|Updated 1", "a|Updated 2", "!b|Updated 3"]),
        ({"trigger_text": ["sale", "/v\\d/"]}, ["SALE 1", "!sale 2", "none", "!V1"]),
        ({"text_should_not_be_present": ["gone", "late"]}, ["a", "Gone", "late", "!b", "!c"]),
        ({"filter_text_removed": False}, ["a|b", "a", "!a|c"]),
        ({"filter_text_added": False}, ["a", "a|b", "!b"]),
        ({"filter_text_removed": False, "trigger_text": ["cook"]}, ["x", "!x|Cook", "x|Cook|y", "x"]),
        ({"check_unique_lines": True}, ["a|b", "a", "a|b", "!c"]),
        ({"conditions": [condition("<=", "10"), condition("None", "")]}, ["12", "!10", "!9", "11"]),
        (
            {
                "conditions_match_logic": "ANY",
                "conditions": [condition("==", "5"), condition("in", "New", "page_filtered_text")],
            },
            ["1", "2 new", "!2 New", "!5"],
        ),
        ({"notification_muted": True}, ["a", "b"]),
    ],
)
def test_which_changes_alert(moved, watch, pages):
    moved.take(backup({"url": moved.url, **watch}))
    moved.assert_alerts(pages)


@pytest.mark.parametrize(
    ("settings", "pages"),
    [
        (None, ["100", "!90", "90 OutOfStock", "!90"]),
        ({"in_stock_processing": "all_changes"}, ["100", "90", "!90 OutOfStock", "!90"]),
        ({"follow_price_changes": True, "price_change_min": 80}, ["100", "90", "!70", "!60", "90", "!60"]),
        ({"follow_price_changes": True, "price_change_threshold_percent": 10}, ["100", "98", "!80"]),
    ],
)
def test_which_prices_alert(moved, settings, pages):
    files = {f"{UUID}/restock_diff.json": {"restock_diff": settings}}
    moved.take(backup({"url": moved.url, "processor": "restock_diff"}, files=files))
    moved.assert_alerts(pages, product)


def test_receivers_get_the_payloads_that_they_were_built_for(moved, site):
    body = '{"at": {{ watch_url|tojson }}, "new": "{{diff_added}}", "diff": {{diff|tojson}}}'
    urls = [site.url("/own").replace("http", "post") + "?+X-Key=k", site.url("/json").replace("http", "json")]
    watch = {"url": moved.url, "title": "Menu", "notification_urls": urls, "notification_body": body}
    site.serve("/own", "")
    site.serve("/json", "")
    moved.take(backup(watch, application={"notification_title": "{{watch_title}}!"}))
    moved.check("<p>Tea")
    moved.check('<p>"Cake"')
    [own], [apprise] = site.requests("/own"), site.requests("/json")
    assert own.json() == {"at": moved.url, "new": '"Cake"', "diff": '(removed) Tea\n(added) "Cake"'}
    assert own.headers["x-key"] == "k"
    assert apprise.json()["title"] == "Menu!"


def test_mail_goes_through_the_server_that_its_url_names(moved):
    with MailServer() as mail:
        url = f"mailto://127.0.0.1:{mail.port}?from=bell@example.com&to=ann@example.com"
        moved.take(backup({"url": moved.url, "notification_urls": [url]}))
        moved.check("<p>Tea")
        moved.check("<p>Cake")
        assert [message["X-RcptTo"] for message in mail.messages] == ["ann@example.com"]


@pytest.mark.browser
def test_browser_steps(moved, monkeypatch):
    steps = [
        ("Goto site", "", ""),
        ("Enter text in field", "#q", "boots"),
        ("<select> by option text", "select", "Large"),
        ("Click element containing text", "", "search now"),
        ("Wait for text in element", "#out", "boots"),
        ("Execute JS", "", "() => { out.append(' ok') }"),
        ("Remove elements", "//i", ""),
    ]
    rows = [dict(zip(("operation", "selector", "optional_value"), step, strict=True)) for step in steps]
    monkeypatch.delenv("PAGEBELL_BROWSER")
    moved.take(backup({"url": moved.url, "browser_steps": rows, "include_filters": ["#out"]}))
    page = """<input id=q><select id=size><option>Small<option>Large</select><p id=out><i>ad</i></p>
    <div style="height: 300px">
    <button onclick="out.append(q.value + ' ' + size.value)">Search now</button></div>"""
    assert moved.check(page)["textContent"] == "boots Large ok"


def test_a_payload_also_tells_that_the_task_is_failing(moved, site):
    urls = [site.url("/hook").replace("http", "post")]
    moved.take(
        backup({"url": moved.url, "notification_urls": urls, "notification_body": '{"d": {{diff|tojson}}}'})
    )
    moved.check("<p>Tea")
    for _ in range(3):
        moved.check("gone", expect=2, status=404)
    [alert] = site.requests("/hook")
    assert list(alert.json()) == ["d"]
    assert "404" in alert.json()["d"]

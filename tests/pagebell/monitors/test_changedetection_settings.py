"""What becomes of each setting of a changedetection.io watch."""

import json

import pytest

from pagebell.importers.monitors.changedetection import watches as changedetection
from pagebell_core.clock import parse_instant, to_iso
from pagebell_core.task.model import parse_task
from tests.support.peers import (
    URL,
    UUID,
    assert_carried,
    assert_reported,
    backup,
    backup_files,
    only_entry,
    read,
    zipped,
)

BROWSER = {"fetch_backend": "html_webdriver"}
PRICE = {"processor": "restock_diff"}
PROXIES = {"extra_proxies": [{"proxy_name": name, "proxy_url": f"http://{name}:3128"} for name in "ab"]}


def entry_of(watch, **parts):
    return only_entry(changedetection, backup(watch, **parts))


def step(operation, selector="", value=""):
    return {"browser_steps": [{"operation": operation, "selector": selector, "optional_value": value}]}


def window(start, hours, minutes=0):
    return {"enabled": True, "start_time": start, "duration": {"hours": str(hours), "minutes": str(minutes)}}


def limited(interval, **limit):
    return {"time_between_check": interval, "time_schedule_limit": {"enabled": True, **limit}}


@pytest.mark.parametrize(
    ("watch", "fields"),
    [
        ({}, {"pageURL": URL, "every": "3h", "engine": "http", "when": None, "notify": None}),
        ({"url": f"source:{URL}"}, {"pageURL": URL, "output": "source"}),
        ({"title": "", "page_title": "Jobs"}, {"extra": {"alias": "Jobs"}}),
        ({"paused": True, "date_created": 1700000000}, {"paused": True, "createdTime": 1700000000000}),
        ({"time_between_check": {"days": 1, "hours": 1, "seconds": 5}}, {"every": "90005s"}),
        ({"time_between_check": {"minutes": 5}, "time_between_check_use_default": True}, {"every": "3h"}),
        ({"minutes_between_check": 90, "css_filter": "#a", "tag": "x, y"},
         {"every": "90m", "cssSelector": "#a", "tags": ["x", "y"]}),
        ({"include_filters": ["#a", ".b"]}, {"cssSelector": "#a, .b", "allowMissing": None}),
        ({"include_filters": ["/html/body", "xpath1://b"]}, {"cssSelector": "xpath:/html/body | //b"}),
        ({"include_filters": ["#a", "//b"]}, {"cssSelector": ["#a", "xpath://b"], "allowMissing": True}),
        ({"include_filters": ["//table/tr"], **BROWSER}, {"cssSelector": "xpath://table/tr"}),
        ({"include_filters": ['jq:.a."b c"[0] | .d']}, {"cssSelector": 'json:$.a["b c"][0].d'}),
        ({"method": "POST", "body": "a=1"}, {"method": "POST", "body": "a=1"}),
        ({"fetch_backend": "html_webdriver", "url": f"{URL}.pdf"}, {"engine": "http"}),
        ({"webdriver_delay": 3}, {"steps": None}),
        ({"webdriver_delay": 3, "webdriver_js_execute_code": "go()", **BROWSER},
         {"mode": "geek", "steps": [{"script": "go()"}, {"wait": "3s"}]}),
        (step("Goto site"), {"steps": None, "engine": "http"}),
        (step("Click element if exists", "//a"), {"steps": [{"click": "xpath://a", "optional": True}]}),
        (step("Wait for seconds", value="0.5"), {"steps": [{"wait": "0.5s"}], "engine": "browser"}),
        ({"notification_urls": ["posts://a:b@example.com/x?+X-Key=a%20b&k=1", "# off", "ntfy://topic"]},
         {"notify": [{"url": "https://a:b@example.com/x?k=1", "headers": {"X-Key": "a b"}}, "ntfy://topic"]}),
        ({"notification_muted": True}, {"snoozeUntil": "2100-01-01", "paused": None}),
        ({"restock_settings": {"in_stock_processing": "off"}, **PRICE}, {"snoozeUntil": "2100-01-01"}),
    ],
)  # fmt: skip
def test_a_setting_carries_over(watch, fields):
    assert_carried(entry_of(watch), fields)


@pytest.mark.parametrize(
    ("watch", "words", "pauses"),
    [
        ({"url": URL + "?d={% now 'utc' %}"}, "URL is a template", True),
        ({"headers": {"Day": "{{ 1 }}"}}, "header or the body is a template", True),
        ({"include_filters": ["jq:.a | length"]}, "does more than pick values", True),
        ({"include_filters": ["xpath://p[string-join(a)]"]}, "string-join", True),
        ({"ignore_text": ["fine", "/(?<=a)b/"]}, "lookaround", True),
        ({"ignore_text": ["sold"], "text_should_not_be_present": ["Sold out"]}, "also ignored", True),
        ({"filter_text_removed": False, "text_should_not_be_present": ["a"]}, "changed lines", True),
        ({"conditions": [{"field": "word_count", "operator": ">", "value": "3"}]}, "word_count > 3", True),
        (step("Click X,Y", value="1,2"), "'Click X,Y' has no counterpart", True),
        (step("Click element", "text=More >> nth=1"), "not a CSS selector", True),
        ({"method": "HEAD"}, "the method did not", True),
        ({"body": "a=1"}, "GET request has no body", True),
        ({"url": f"source:{URL}", "trigger_text": ["<br/>"]}, "HTML as it was served", True),
        ({"proxy": "gone"}, "'gone' is not in the backup", True),
        ({"notification_urls": ["put://example.com/"]}, "POST requests", True),
        ({"notification_urls": ["nosuch://token"]}, "nosuch://***", True),
        (
            {"notification_urls": ["post://example.com/"], "notification_body": "{{diff_url}}"},
            "diff_url",
            True,
        ),
        ({"notification_urls": ["ntfy://t"], "notification_body": "{{diff(lines=2)}}"}, "no options", False),
        ({"ignore_status_codes": True, "last_check_status": 403}, "error page", True),
        ({"ignore_status_codes": True, "last_check_status": 200}, "error page", False),
        ({"processor": "image_ssim_diff"}, "visual.tolerance", True),
        ({"processor": "plugin"}, "'plugin' is unknown", True),
        ({"llm_intent": "only sales"}, "language model", True),
        ({"restock": {"in_stock": False}, **PRICE}, "price.stock", True),
        ({"restock": {"in_stock": None, "price": 5}, **PRICE}, "only the price is followed", False),
        ({"include_filters": ["#a"], **PRICE}, "no use of include_filters", False),
        (limited({"hours": 1}), "allows no day", True),
        ({"include_filters": ["li:first-child"], "subtractive_selectors": [".ad"]}, "counts elements", False),
        ({"filter_text_removed": False, "filter_text_replaced": False}, "edited line", False),
        ({"notification_screenshot": True}, "screenshot", False),
        ({"brand_new": 1, "brand_new_but_unset": None}, "brand_new", False),
    ],
)
def test_a_setting_is_reported(watch, words, pauses):
    assert_reported(entry_of(watch), words, pauses)


def test_a_pattern_that_is_refused_costs_no_other():
    assert entry_of({"ignore_text": ["a.b", "/(?<=a)b/", "/c/"]}).content["dropLines"] == [
        r"(?i)a\.b",
        "(?i)c",
    ]


def test_tags_and_general_settings_merge_into_the_watch():
    tags = {
        "t1": {"title": "Muted", "notification_muted": True, "notification_urls": ["ntfy://muted"]},
        "t2": {"title": "Shop A", "ignore_text": ["tag"], "notification_urls": ["ntfy://shop"]},
        "t3": {"title": "By URL", "url_match_pattern": "*/PAGE", "subtractive_selectors": [".tag"]},
        "t4": {"title": "Other", "url_match_pattern": "elsewhere", "ignore_text": ["other"]},
    }
    entry = entry_of(
        {"tags": ["t1", "t2", "deleted"], "ignore_text": ["own"], "headers": {"user-agent": "own", "A": "1"}},
        tags=tags,
        application={
            "global_ignore_text": ["all"],
            "global_subtractive_selectors": ["nav"],
            "notification_urls": ["ntfy://all"],
        },
        requests={"time_between_check": {"minutes": 20}, "timeout": 45, "default_ua": {"html_requests": "x"}},
        files={"headers-shopa.txt": "# comment\nA: 2\n"},
    )
    assert entry.losses == []
    assert entry.content == {
        "pageURL": URL,
        "tags": ["Muted", "Shop A", "By URL"],
        "every": "20m",
        "engine": "http",
        "timeout": "45s",
        "headers": {"user-agent": "own", "A": "2"},
        "remove": [".tag", "nav"],
        "dropLines": ["(?i)own", "(?i)tag", "(?i)all"],
        "notify": ["ntfy://shop"],
    }


@pytest.mark.parametrize(
    ("own", "general", "proxy"),
    [(None, None, "a"), (None, "ui-0b", "b"), ("ui-0a", "ui-0b", "a"), ("no-proxy", "ui-0b", None)],
)
def test_which_proxy_a_watch_gets(own, general, proxy):
    entry = entry_of({"proxy": own}, requests={**PROXIES, "proxy": general})
    assert_carried(entry, {"proxy": proxy and f"http://{proxy}:3128"})


@pytest.mark.parametrize(
    ("watch", "times"),
    [
        (limited({"minutes": 45}, monday=window("09:00", 1, 30), timezone="Europe/Berlin"),
         ["07T08:00", "07T08:45", "07T09:30", "14T08:00"]),
        (limited({"hours": 1}, monday=window("22:30", 5), tuesday=window("08:00", 0, 30)),
         ["07T22:30", "07T23:30", "08T08:00", "14T22:30"]),
        (limited({"minutes": 20}, sunday=window("00:00", 24)), ["06T00:00", "06T00:20", "06T00:40"]),
    ],
)  # fmt: skip
def test_checks_keep_to_the_time_windows(watch, times):
    schedule = parse_task({"_id": 1, **entry_of(watch).content}, "UTC").schedule
    time = parse_instant("2030-01-05T00:00Z")
    assert [to_iso(time := schedule.next_after(time))[8:16] for _ in times] == times


def in_groups(watch, *tags, **parts):
    named = {f"t{number}": tag for number, tag in enumerate(tags)}
    general = {"schema_version": 36, "notification_urls": ["ntfy://all"]}
    return entry_of({**watch, "tags": list(named)}, tags=named, application=general, **parts)


@pytest.mark.parametrize(
    ("mode", "has_own", "decider"),
    [
        ("off", False, "general"),
        ("fallback", False, "tag"),
        ("fallback", True, "own"),
        ("replace", True, "tag"),
    ],
)
def test_a_group_sets_browser_proxy_interval_and_targets(mode, has_own, decider):
    def settings(backend, proxy, minutes):
        times = {"time_between_check": {"minutes": minutes}, "time_between_check_use_default": False}
        return {
            "fetch_backend": backend,
            "proxy": proxy,
            "notification_urls": [f"ntfy://m{minutes}"],
            **times,
        }

    names = ("fetch_backend", "proxy", "time_between_check", "notification")
    tag = settings("html_webdriver", "ui-0b", 7) | {f"{name}_group_mode": mode for name in names}
    entry = in_groups(settings("html_requests", "no-proxy", 5) if has_own else {}, tag, requests=PROXIES)
    expected = {
        "general": ("http", "http://a:3128", "3h", ["ntfy://all"]),
        "tag": ("browser", "http://b:3128", "7m", ["ntfy://m7"]),
        "own": ("http", None, "5m", ["ntfy://m5"]),
    }
    assert_carried(entry, dict(zip(("engine", "proxy", "every", "notify"), expected[decider], strict=True)))


@pytest.mark.parametrize("own", [[], ["ntfy://own"]])
def test_a_group_may_add_targets_with_its_own_wording(own):
    tag = {"notification_group_mode": "add", "notification_urls": ["ntfy://tag"], "notification_title": "Hi"}
    added = {"url": "ntfy://tag", "template": {"subject": "Hi"}}
    assert_carried(in_groups({"notification_urls": own}, tag), {"notify": [*own, added]})


def test_groups_that_disagree_pause_the_task():
    tags = ({"time_between_check_group_mode": "replace", "time_between_check": {"hours": n}} for n in (1, 2))
    assert_reported(in_groups({}, *tags), "set time_between_check differently", True)


@pytest.mark.parametrize(
    ("tag", "other", "words"),
    [
        ({"proxy": "tor", "proxy_group_mode": "fallback"}, None, "'tor' is not in the backup"),
        ({"proxy": "tor", "proxy_group_mode": "off"}, None, "first proxy of proxies.json"),
        ({"title": "a"}, "tor", "first proxy of proxies.json"),
        ({"title": "a"}, "no-proxy", "first proxy of proxies.json"),
    ],
)
def test_a_watch_whose_proxy_the_backup_lacks_is_paused(tag, other, words):
    files = {"other/watch.json": {"url": URL, "proxy": other}}
    [entry, _], _ = read(changedetection, backup({"tags": ["t"]}, tags={"t": tag}, files=files))
    assert_reported(entry, words, True)
    files["proxies.json"] = {"tor": {"url": "http://tor:1"}}
    [entry, _], _ = read(changedetection, backup({"tags": ["t"]}, tags={"t": tag}, files=files))
    assert_carried(entry, {"proxy": "http://tor:1"})


def test_a_backup_names_the_files_that_it_cannot_hold():
    _, [loss] = read(changedetection, backup({}, files={"url-list.txt": URL}))
    assert loss.startswith("proxies.json, headers.txt and headers-TAG.txt")


def test_general_settings_are_reported_once():
    _, losses = read(changedetection, backup({}, application={"password": "x", "novel": 1, "pager_size": 50}))
    assert [loss.split(";")[0] for loss in losses] == [
        "the password is left out",
        "the general setting 'novel' is unknown and left out",
    ]


def test_the_old_layout_reads_like_the_new_and_is_passed_over_beside_it():
    watch, tag = {"url": URL, "tags": ["t"], "include_filters": ["#a"]}, {"title": "Work"}
    old = {"watching": {UUID: watch}, "settings": {"application": {"tags": {"t": tag}}}}
    stale = {"url-watches.json": {"watching": {"removed": {"url": URL}}}}
    layouts = [
        zipped({"srv/datastore/url-watches.json": old}),
        zipped({f"data/{name}": value for name, value in backup_files(watch, tags={"t": tag}).items()}),
        backup(watch, tags={"t": tag}, files=stale),
    ]
    entries = [only_entry(changedetection, layout) for layout in (*layouts, json.dumps(old))]
    assert [(entry.origin, entry.content["tags"]) for entry in entries] == [(entries[0].origin, ["Work"])] * 4


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ('{"url": ', "is not JSON"),
        ([], "not a set of named values"),
        ({"url": "file:///etc/hostname"}, "not a web address"),
        ({"url": URL, "ignore_text": [{"a": 1}]}, "ignore_text holds a dict"),
        ({"url": URL, "time_between_check": {"hours": "soon"}}, "hours is not a number"),
        ({"url": URL, "tags": ["torn"]}, "torn/tag.json is not JSON"),
    ],
)
def test_a_malformed_watch_is_one_refused_entry(broken, cause):
    (good, bad), _ = read(changedetection, backup({}, tags={"torn": "{"}, files={"z/watch.json": broken}))
    assert good.content["pageURL"] == URL
    assert (bad.place, cause in str(bad.content)) == ("watch z", True)


def test_input_past_a_limit_is_reported_and_the_rest_is_kept():
    entry = entry_of({"ignore_text": ["/" + "[" * 500_000 + "/", *map(str, range(300))]})
    assert len(entry.content["dropLines"]) == 199
    assert [loss.changes_meaning for loss in entry.losses] == [True, True]

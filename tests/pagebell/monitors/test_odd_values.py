"""Whatever stands in place of a value, an entry is a valid task or a refusal, and never a crash."""

import json
import random
from copy import deepcopy

import pytest
import yaml

from pagebell.importers.monitors import distill
from pagebell.importers.monitors.changedetection import watches as changedetection
from pagebell.importers.monitors.urlwatch import jobs as urlwatch
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.model import parse_task
from tests.support.peers import URL, backup, read

ODD = [
    None,
    True,
    0,
    -1,
    2.5,
    1e300,
    "",
    " ",
    "x",
    "/(/",
    "\\",
    "{{",
    "nan",
    "a\nb",
    "\0",
    [],
    [[]],
    [None],
    {"a": {}},
]
DAY = {"enabled": True, "start_time": "09:00", "duration": {"hours": "8", "minutes": "0"}}
WATCH = {
    "title": "a", "tags": ["t"], "date_created": 1, "method": "POST", "body": "a", "headers": {"a": "b"},
    "include_filters": ["a", "jq:.a"], "subtractive_selectors": ["//a"], "ignore_text": ["a", "/b/s"],
    "extract_text": ["/a/"], "trigger_text": ["a"], "text_should_not_be_present": ["b"], "proxy": "p",
    "conditions": [{"field": "extracted_number", "operator": "<", "value": "1"}], "filter_text_added": True,
    "browser_steps": [{"operation": "Wait for seconds", "selector": "a", "optional_value": "1"}],
    "time_between_check": {"hours": 1},
    "time_schedule_limit": {"enabled": True, "monday": DAY, "timezone": "UTC"},
    "notification_urls": ["post://a/"], "notification_body": "{{diff}}", "fetch_backend": "system",
}  # fmt: skip
PRICE = {
    "processor": "restock_diff",
    "restock": {"currency": "EUR"},
    "restock_settings": {
        "follow_price_changes": True,
        "price_change_min": 1,
        "price_change_threshold_percent": 1,
    },
}
JOB = {
    "name": "a", "data": {"a": 1}, "params": [["a", 1]], "headers": {"a": "b"}, "cookies": {"a": "b"},
    "timeout": 1, "use_browser": True, "wait_for": 1, "wait_for_selector": [{"selector": "a"}], "note": "a",
    "differ": {"name": "unified"}, "diff_filter": [{"grep": "^-"}], "proxy": "http://a:1", "kind": "url",
    "filter": [
        {"css": {"selector": "a", "skip": 1, "exclude": "b", "namespaces": {"a": "b"}}}, {"html2text": "re"},
        {"grep": "a"}, {"re.sub": {"pattern": "(a)", "repl": "\\1"}}, {"strip": {"chars": "a"}},
        {"re.findall": {"pattern": "(a)", "repl": "\\1"}}, {"sort": {"reverse": True}},
    ],
}  # fmt: skip
FRAME = {
    "index": 0,
    "includes": [{"type": "css", "expr": "a", "fields": [{"type": "attribute", "name": "b"}]}],
}
MONITOR = {
    "name": "a", "tags": ["a"], "state": 40, "content_type": 2,
    "config": {"selections": [{"frames": [FRAME], "delay": 1}], "regexp": {"expr": "a", "flags": "g"}},
    "schedule": {"type": "RANDOM", "params": {"min": 60, "max": 90}},
    "rule": {"rules": ["or", ["and", ["contains", "$new", "a"], ["has_num_incr_min", "$new", 1]]]},
}  # fmt: skip


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


@pytest.mark.parametrize(
    ("reader", "sound", "write"),
    [
        (changedetection, WATCH, backup),
        (changedetection, PRICE, backup),
        (urlwatch, JOB, lambda job: yaml.safe_dump({"url": URL, **job})),
        (distill, MONITOR, lambda monitor: json.dumps({"data": [{"uri": URL, **monitor}]})),
    ],
)
def test_an_odd_value_costs_one_setting_or_one_entry(reader, sound, write):
    chance, taken = random.Random(1), []
    for _ in range(200):
        holder, key = chance.choice(slots(spoiled := deepcopy(sound)))
        holder[key] = chance.choice(ODD)
        [entry], _ = read(reader, write(spoiled))
        if not isinstance(entry.content, InvalidInputError):
            taken.append(parse_task({"_id": 1, **entry.content}, "UTC"))
    assert 0 < len(taken) < 200

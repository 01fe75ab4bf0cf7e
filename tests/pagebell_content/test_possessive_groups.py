"""Before Python 3.11.5, a possessive group kept the position at which its last repeat had failed.

Debian 12 ships 3.11.2. A last alternative that never matches, `|(?!)`, puts the position back.
"""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = (
    "pagebell",
    "pagebell_content",
    "pagebell_core",
    "scheduler",
    "browser_worker",
    "result_saver",
    "notifier",
)


def test_every_possessive_group_ends_in_the_alternative_that_never_matches():
    groups = [
        (path.name, ending)
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
        for ending in re.findall(r"(.{5})\)[*+?]\+", path.read_text(encoding="utf-8"))
    ]
    assert groups
    assert [(name, ending) for name, ending in groups if ending != "|(?!)"] == []

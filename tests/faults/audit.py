"""Compares the alerts that arrived, and the history, with the changes that the pages made."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from tests.faults.pages import PERIOD

LOST = "changes lost"
FALSE = "false alerts"
TWO_IDS = "changes under two ids"
STORED_TWICE = "scheduled times stored twice"
DISORDER = "alerts out of order"
EARLY = "fetches before their time"
MISRECORDED = "changes missing or extra in the history"
TROUBLE = "stalls and other trouble"
VIOLATIONS = (LOST, FALSE, TWO_IDS, STORED_TWICE, DISORDER, EARLY, MISRECORDED, TROUBLE)


@dataclass
class Report:
    counts: Counter = field(default_factory=Counter)
    violations: list[tuple[str, str]] = field(default_factory=list)

    def note(self, kind, case):
        self.violations.append((kind, case))

    def broken(self):
        return dict(Counter(kind for kind, _ in self.violations))


def audit(pages, arrivals, histories):
    """`histories` has each page's rows by its name."""
    report = Report()
    for page in pages:
        rows = histories[page.name]
        report.counts.update({"changes": page.changes, "checks stored": len(rows)})
        _audit_history(report, page, rows)
        _audit_fetches(report, page, rows)
        for target in ("webhook", "mail"):
            thread = [each for each in arrivals if (each.page, each.target) == (page.name, target)]
            _audit_thread(report, page, target, thread, {row.id: row.sequence for row in rows})
    return report


def _audit_thread(report, page, target, arrivals, sequences):
    owed = range(1, page.changes + 1 if target in page.targets else 0)
    ids = defaultdict(list)  # By change, in the order of first arrival.
    # Only an exact copy is a repeat. One id on two changes would make a receiver drop the second.
    seen = set()
    for alert in (distinct := dict.fromkeys(arrivals)):
        change = page.change_found_by(sequences.get(alert.check_id, 0))
        true = change in owed and [alert.previous, alert.current] == page.texts[change - 1 : change + 1]
        if true and alert.id not in seen:
            ids[change].append(alert.id)
        else:
            report.note(FALSE, str(alert))
        seen.add(alert.id)
    report.counts.update({"alerts owed": len(owed), "repeats": len(arrivals) - len(distinct)})
    for earlier, later in pairwise(ids):
        if later < earlier:
            report.note(DISORDER, f"{page.name} by {target}: change {later} after {earlier}")
    for change in owed:
        if len(ids[change]) != 1:
            report.note(TWO_IDS if ids[change] else LOST, f"{page.name} by {target}: change {change}")


def _audit_history(report, page, rows):
    # By period, because the store's unique index would let the same time through a millisecond later.
    for period, count in Counter(row.begin_time // PERIOD for row in rows).items():
        if count > 1:
            report.note(STORED_TWICE, f"{page.name} at {period * PERIOD}")
    found = [page.change_found_by(row.sequence) for row in rows if row.verdict == "changed"]
    if found != list(range(1, page.changes + 1)):
        report.note(MISRECORDED, f"{page.name} had {page.changes} changes, and the rows say {found}")


def _audit_fetches(report, page, rows):
    """A check that read the page must have fetched it between its scheduled time and its end."""
    fetches = sorted(page.fetches)
    for row in rows:
        first = bisect_left(fetches, row.begin_time)
        if row.text_hash and (first == len(fetches) or fetches[first] > row.finish_time):
            report.note(EARLY, f"{page.name} at {row.begin_time}")

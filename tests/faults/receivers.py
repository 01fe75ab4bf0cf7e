"""The webhook receiver and the mail server, and the alerts of changes that they have accepted."""

import random
import re
import time

from msgspec import Struct

from tests.support.site import Response

_SUBJECT = re.compile(r"(page-\d+): (\S+) → (\S+)")
_COMBINED = re.compile(r"(\d+) changes")


class Arrival(Struct, frozen=True):
    id: str
    page: str
    target: str
    check_id: str
    previous: str
    current: str


class Receivers:
    def __init__(self, site, mail, seed):
        self.delay = 0
        """Seconds between accepting a webhook and saying so."""
        self.flapping = False
        self.refusal = None
        """A status with which every webhook is answered."""
        self.slow_answers = 0
        self.refusals = 0
        self.mail = mail
        self._site = site
        self._rng = random.Random(seed)
        self._hooks = []
        self._mails = []
        self._mails_read = 0
        site.handle("/hook", self._answer)

    @property
    def addresses(self):
        return {"webhook": self._site.url("/hook"), "mail": "mailto:reader@example.com"}

    def arrivals(self):
        """For each target, in the order of acceptance and with repeats."""
        unread = self.mail.messages[self._mails_read :]
        self._mails_read += len(unread)
        self._mails += filter(None, map(_from_mail, unread))
        return self._hooks + self._mails

    def changes_in_mail(self):
        """Return how many changes each mail tells of, by its id. A combined one has that in its subject."""
        subjects = {mail["Message-ID"]: mail["Subject"] for mail in self.mail.messages}
        combined = {name: _COMBINED.search(subject) for name, subject in subjects.items()}
        singles = {name: 1 for name, subject in subjects.items() if _SUBJECT.fullmatch(subject)}
        return singles | {name: int(found[1]) for name, found in combined.items() if found}

    def stop(self):
        self._site.stop()
        self.mail.stop()

    def start(self):
        self._site.start()
        self.mail.start()

    def _answer(self, request):
        if self.refusal:
            self.refusals += 1
            return Response("this address was revoked", self.refusal)
        if self.flapping and self._rng.random() < 0.6:
            self.refusals += 1
            return Response(status=self._rng.choice([429, 500, 503]))
        if (body := request.json())["type"] == "page.changed":
            self._hooks.append(_from_webhook(body))
        if self.delay:
            time.sleep(self.delay)
            self.slow_answers += 1
        return Response()


def _from_webhook(body):
    previous, current = (body[side] and body[side]["textContent"] for side in ("previous", "current"))
    return Arrival(body["id"], body["task"]["id"], "webhook", body["checkId"], previous, current)


def _from_mail(mail):
    """None for mail about a task's health. A change that is misread here counts as lost."""
    if not (found := _SUBJECT.fullmatch(mail["Subject"])):
        return None
    alert_id = mail["Message-ID"].strip().strip("<>").partition("@")[0]
    return Arrival(alert_id, found[1], "mail", alert_id.rpartition("-")[0], found[2], found[3])

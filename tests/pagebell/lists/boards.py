"""A job board on a test's site, whose list runs over several pages."""

from urllib.parse import parse_qs, urlsplit

from tests.support.site import Response

TRADES = [
    "Baker",
    "Cook",
    "Driver",
    "Farmer",
    "Glazier",
    "Joiner",
    "Mason",
    "Nurse",
    "Painter",
    "Roofer",
    "Tailor",
    "Welder",
]
MENU = "<nav><ul>" + "".join(f"<li><a href=/{x}>{x}</a>" for x in ("Home", "About", "Help")) + "</ul></nav>"


def job(name, pay=30_000):
    return (
        f"<li class=job data-id={name}><h2><a href=/job/{name}>{name}</a></h2>"
        f"<p class=pay>€{pay:,}</p><p>Apply</p></li>"
    )


def document(content):
    body = f"{MENU}<main><h1>Jobs</h1>{content}</main><footer>© Board</footer>"
    return f"<html><title>Jobs</title><body>{body}</body></html>"


def number_of(request):
    return int(parse_qs(urlsplit(request.path).query).get("page", ["1"])[0])


class Board:
    def __init__(self, site, per_page=3):
        self.jobs = dict.fromkeys(TRADES[:8], 30_000)
        self.per_page = per_page
        self.replaced = {}
        """The answers that take the place of pages, by their numbers."""
        self.always_links_on = False
        self.url = site.url("/jobs")
        site.handle("/jobs", self._answer)

    def add_first(self, name, pay=30_000):
        self.jobs = {name: pay, **self.jobs}

    def page(self, number):
        shown = list(self.jobs.items())[(number - 1) * self.per_page : number * self.per_page]
        has_next = self.always_links_on or number * self.per_page < len(self.jobs)
        back = f"<a href='?page={number - 1}'>Previous</a>" * (number > 1)
        on = f"<a class=on href='?page={number + 1}'>Next ›</a>" * has_next
        pager = f"<div>{back} <span>Page {number}</span> {on}</div>" if back or on else ""
        items = "".join(job(*each) for each in shown)
        return document(f"<ul class=jobs>{items}</ul>{pager}")

    def _answer(self, request):
        number = number_of(request)
        if number in self.replaced:
            return self.replaced[number]
        body = self.page(number)
        headers = {"ETag": f'"{hash(body)}"'}
        if request.headers["If-None-Match"] == headers["ETag"]:
            return Response(status=304, headers=headers)
        return Response(body, headers=headers)


class Watcher:
    """Adds one task through the command line, checks it, and shows what its webhook got."""

    def __init__(self, cli, site):
        self._cli = cli
        self._site = site
        site.serve("/hook", "")

    def add(self, url, *flags):
        self._cli("add", url, "--name", "jobs", "--notify", self._site.url("/hook"), "--no-check", *flags)
        return self.check()

    def check(self):
        [row] = self._cli.json("check", "jobs", expect=None)
        return row

    @property
    def alerts(self):
        return [each.json() for each in self._site.requests("/hook")]

    @property
    def titles(self):
        """The titles of the last alert's items, by what happened to them."""
        details = self.alerts[-1]["details"]
        kinds = (kind for kind in ("added", "changed", "removed") if details[kind])
        return {kind: [item["title"] for item in details[kind]] for kind in kinds}

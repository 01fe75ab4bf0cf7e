"""Measure how a site's rounds grow with its pages: `python -m benchmarks.sites [--mongo URL]`.

Each round is `pagebell check --all` in a process of its own, against a site on loopback and with no site
rate. Start-up is measured with a site of one page, and taken off the time and the memory per page.
"""

import argparse
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.importing import empty_store

ROOT = Path(__file__).parents[1]
ROUNDS = ("first", "unchanged", "edited", "rewritten")
"""`edited`: the footer changes on every page, and the text on every hundredth. `rewritten`: every page gets a
sentence of its own, and a line outside its landmarks that only the other pages show to be furniture."""
CHILDREN = 5
MENU_LINKS = 30


class ManualServer(ThreadingHTTPServer):
    """Serves a tree of pages that share a menu and a footer."""

    request_queue_size = 1024

    def __init__(self, count, has_sitemap):
        super().__init__(("127.0.0.1", 0), ManualHandler)
        self.count, self.has_sitemap, self.round = count, has_sitemap, ROUNDS[0]
        self.url = f"http://127.0.0.1:{self.server_address[1]}/docs/"

    def body_at(self, path):
        if path == "/sitemap.xml" and self.has_sitemap:
            entries = (f"<url><loc>{self.url}{name_of(number)}</loc></url>" for number in range(self.count))
            return f"<urlset>{''.join(entries)}</urlset>"
        number = "0" if path == "/docs/" else path.removeprefix("/docs/topic-")
        return self._page(int(number)) if number.isdecimal() and int(number) < self.count else None

    def _page(self, number):
        children = range(CHILDREN * number + 1, CHILDREN * (number + 1) + 1)
        text = "".join(
            f"<p>Step {step} of topic {number} sets an option and saves it.</p>" for step in range(40)
        )
        is_edited, is_rewritten = self.round in ROUNDS[2:], self.round == "rewritten"
        news = f"<p>Topic {number} has a new warning.</p>" * (is_edited and number % 100 == 0)
        news += f"<p>Topic {number} is now in chapter {number * 7}.</p>" * is_rewritten
        banner = "<div>Our conference is in May</div>" * is_rewritten
        return (
            f"<html><title>Topic {number}</title><body><nav>{self._links(range(MENU_LINKS))}</nav>{banner}"
            f"<main><h1>Topic {number}</h1>{text}{news}{self._links(children)}</main>"
            f"<footer>Published in {'autumn' if is_edited else 'spring'}</footer></body></html>"
        )

    def _links(self, numbers):
        return "".join(
            f'<a href="./{name_of(each)}">Topic {each}</a> ' for each in numbers if each < self.count
        )


def name_of(number):
    return f"topic-{number}" if number else ""


class ManualHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = (self.server.body_at(self.path) or "").encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/xml" if self.path.endswith(".xml") else "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(count, has_sitemap):
    with ManualServer(count, has_sitemap) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def pagebell(settings, *arguments):
    """Run a command. Return its JSON, its seconds, its processor seconds and its peak memory in MiB."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PAGEBELL_")}
    environment |= settings | {"PAGEBELL_SITE_RATE": "0", "PAGEBELL_BROWSER": "none", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "pagebell", *arguments, "--json"]
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=environment, cwd=settings["PAGEBELL_HOME"], stdout=subprocess.PIPE
    ) as run:
        output = run.stdout.read()
        usage = os.wait4(run.pid, 0)[2]
    peak = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1024)
    return json.loads(output), time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def measure(count, has_sitemap, mongo, rounds):
    """Return the seconds, the processor seconds and the peak memory of each round."""
    figures = {}
    with serving(count, has_sitemap) as server, empty_store(mongo) as settings:
        flags = ("--site", "--limit", str(count), "--notify", f"{server.url}hook", "--no-check")
        task = pagebell(settings, "add", server.url, *flags)[0]
        for name in rounds:
            server.round = name
            figures[name] = pagebell(settings, "check", "--all")[1:]
            if name in ROUNDS[2:]:
                require_changes(
                    settings, task, count, count if name == "rewritten" else len(range(0, count, 100))
                )
    return figures


def require_changes(settings, task, count, expected):
    pages = pagebell(settings, "pages", task["_id"], "--status", "ok")[0]
    changed = sum(bool(page["lastChangeTime"]) for page in pages)
    if (len(pages), changed) != (count, expected):
        raise SystemExit(f"{len(pages)} of {count} pages were found, and {changed} of {expected} changes")


def compare(has_sitemap, mongo, sizes, rounds):
    start_up = measure(1, has_sitemap, mongo, rounds)
    for count in sizes:
        for name, (seconds, cpu, peak) in measure(count, has_sitemap, mongo, rounds).items():
            _, least_cpu, least_peak = start_up[name]
            print(
                f"| {'MongoDB' if mongo else 'SQLite'} | {'sitemap' if has_sitemap else 'links'} | {count:,} "
                f"| {name} | {seconds:.1f} | {(cpu - least_cpu) / count * 1000:.2f} "
                f"| {peak:.0f} | {(peak - least_peak) / count * 1024:.1f} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mongo", help="a server to try too")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--found-by", nargs="+", default=["sitemap", "links"], choices=["sitemap", "links"])
    parser.add_argument("--last-round", default=ROUNDS[-1], choices=ROUNDS)
    options = parser.parse_args()
    rounds = ROUNDS[: ROUNDS.index(options.last_round) + 1]
    print("| store | found by | pages | round | seconds | CPU ms a page | peak MiB | KiB a page |")
    print("| --- " * 8 + "|")
    for mongo in dict.fromkeys([None, options.mongo]):
        for source in options.found_by:
            compare(source == "sitemap", mongo, options.sizes, rounds)


if __name__ == "__main__":
    main()

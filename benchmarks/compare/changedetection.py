"""changedetection.io as a running service, told through its API to check everything."""

import json
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct

from benchmarks.compare.meter import (
    Pass,
    cpu_seconds,
    megabytes,
    run_once,
    sampling,
    started_process,
    wait_until,
)
from benchmarks.compare.peers import Peers
from benchmarks.compare.workload import Workload
from scripts.local_services import free_port

OFFLINE = {
    "DISABLE_VERSION_CHECK": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LLM_FEATURES_DISABLED": "true",
    "ALLOW_IANA_RESTRICTED_ADDRESSES": "true",
    "LISTEN_HOST": "127.0.0.1",
    "LOGGER_LEVEL": "ERROR",
}
# Left to itself it would fill a new data folder with watches of public sites.
_FILL = """
import json, os, sys
from changedetectionio.store import ChangeDetectionStore
store = ChangeDetectionStore("data", include_default_watches=False)
settings = store.data["settings"]["application"]
settings["ui"].update(favicons_enabled=False, socket_io_enabled=False)
settings["api_access_token_enabled"] = False
store.commit()
urls = json.load(open("urls.json"))
ids = [store.add_watch(url, extras={"include_filters": sys.argv[1:]}) for url in urls]
with open("ids.json", "w") as file:
    json.dump(ids, file)
os._exit(0)
"""


class _Service(Struct, frozen=True):
    work: Workload
    pid: int
    port: int
    ids: list[str]

    def ask(self, path: str) -> dict[str, object]:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with (
            suppress(OSError),
            opener.open(f"http://127.0.0.1:{self.port}/api/v1/{path}", timeout=60) as body,
        ):
            return dict(json.load(body))
        return {}

    def versions(self) -> list[int]:
        files = [self.work.folder / "data" / each / "history.txt" for each in self.ids]
        return [len(file.read_text().splitlines()) if file.exists() else 0 for file in files]

    def await_round(self) -> None:
        """Wait until the last page is checked and the process has gone quiet."""
        wait_until(lambda: self.work.site.traffic().pages >= self.work.tasks, "changedetection.io's checks")
        wait_until(lambda: not self.ask("systeminfo")["checking_now"], "its last checks", every=0.5)
        spent = 0.0
        while (now := cpu_seconds([self.pid])) - spent > 0.1:
            spent = now
            time.sleep(0.3)


def run_changedetection(work: Workload, peers: Peers) -> Pass:
    with _serving(work, peers) as service:
        before, spent, started = service.versions(), cpu_seconds([service.pid]), time.time()
        work.site.begin_round(1)
        with sampling(lambda: megabytes([service.pid])) as memory:
            service.ask("watch?recheck_all=1")
            service.await_round()
        seconds, cpu = work.site.traffic().last - started, cpu_seconds([service.pid]) - spent
        changed = [number for number, count in enumerate(service.versions()) if count > before[number]]
    work.require_found("changedetection.io", changed)
    return Pass(work.tasks, cpu, seconds, max(memory))


@contextmanager
def _serving(work: Workload, peers: Peers) -> Iterator[_Service]:
    """Run changedetection.io, with its baselines stored."""
    python, port = peers.python("changedetection"), free_port()
    variables = {**OFFLINE, "HOME": str(work.folder)}
    (work.folder / "data").mkdir()
    (work.folder / "urls.json").write_text(json.dumps(work.urls))
    run_once([python, "-c", _FILL, *filter(None, [work.selector])], work.tasks, work.folder, variables)
    work.site.begin_round(0)
    command = [python.with_name("changedetection.io"), "-d", work.folder / "data", "-p", port]
    with started_process(command, work.folder, variables, "service.log") as process:
        service = _Service(work, process.pid, port, json.loads((work.folder / "ids.json").read_text()))
        wait_until(lambda: service.ask("systeminfo"), "changedetection.io to start", 120, 1)
        service.await_round()
        yield service

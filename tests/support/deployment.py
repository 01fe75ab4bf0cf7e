"""Pagebell as its users run it: real processes, set up through the environment."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass

from tests.support.waiting import wait_for

COMMAND = [sys.executable, "-m", "pagebell"]


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


class Service:
    def __init__(self, command, environment, folder, log):
        self.command = command
        self._log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, env=environment, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def running(self):
        return self.process.poll() is None

    def wait_until_started(self):
        wait_for(lambda: "started" in self.log or not self.running, 60, "a role to start")
        assert self.running, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        self.stop(signal.SIGKILL)


class Deployment:
    """A set of processes that share their settings, which are named in lower case without `PAGEBELL_`."""

    def __init__(self, folder, **settings):
        self.folder = folder
        self.settings = {
            "home": folder / "home",
            "browser": "none",
            "site_rate": 0,
            "listen": "127.0.0.1:0",
            **settings,
        }
        self.services = []

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for service in self.services:
            service.process.terminate()
        for service in self.services:
            try:
                service.process.wait(30)
            except subprocess.TimeoutExpired:
                service.kill()
            print(f"--- {' '.join(service.command[3:])}\n{service.log[-6000:]}")

    def environment(self, **overrides):
        settings = self.settings | overrides
        own = {
            f"PAGEBELL_{name.upper()}": str(value) for name, value in settings.items() if value is not None
        }
        return os.environ | own

    def run(self, *arguments, expect=0, **overrides):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=self.environment(**overrides),
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert expect in (None, done.returncode), done.stderr
        return Outcome(done.returncode, done.stdout, done.stderr)

    def start(self, *arguments, command=COMMAND, **overrides):
        log = self.folder / f"{len(self.services)}-{arguments[0]}.log"
        self.services.append(Service([*command, *arguments], self.environment(**overrides), self.folder, log))
        return self.services[-1]

    def start_roles(self, *roles):
        started = [self.start(role) for role in roles or ("scheduler", "worker", "saver", "notifier")]
        return [service.wait_until_started() for service in started]

    def import_tasks(self, tasks):
        file = self.folder / "tasks.json"
        file.write_text(json.dumps(tasks))
        self.run("import", file)

    def history(self, task):
        return self.run("history", task, "--json").json()

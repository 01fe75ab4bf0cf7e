"""Pagebell's processes, started again when they die, as a service manager would."""

import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.faults import launcher
from tests.support.deployment import Service


@dataclass
class Post:
    role: str
    arguments: tuple[str, ...] = ()
    skew: int = 0
    service: Service | None = None

    @property
    def pid(self):
        return self.service.process.pid


class Crew:
    def __init__(self, deployment, controls, roles):
        self.posts = [Post(role) for role in roles]
        self.accidents = []
        """Exits that no fault explains."""
        self._deployment = deployment
        self._controls = controls

    def of(self, *roles):
        return [post for post in self.posts if post.role in roles]

    def revive(self):
        for post in self.posts:
            if post.service and post.service.running:
                continue
            if post.service and (code := post.service.process.returncode) != launcher.CRASHED:
                self.accidents.append(f"{post.role} exited with {code}: {post.service.log[-2000:]}")
            command = [sys.executable, "-P", Path(launcher.__file__), self._controls.folder, post.skew]
            post.service = self._deployment.start(post.role, *post.arguments, command=[*map(str, command)])

    def kill(self, posts):
        for post in posts:
            if post.service:
                post.service.stop(signal.SIGKILL)
                post.service = None

    def dismiss(self, role):
        self.kill(leaving := self.of(role))
        self.posts = [post for post in self.posts if post not in leaving]

    def started(self):
        return all(p.service and p.service.running and "started" in p.service.log for p in self.posts)

    def logged(self, phrase):
        """How often, over all the processes that there have been."""
        return sum(service.log.count(phrase) for service in self._deployment.services)

    def disband(self):
        self.kill(self.posts)
        self._deployment.services.clear()

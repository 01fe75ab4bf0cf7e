"""Pagebell's processes, started again when they die, as a service manager would."""

import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.faults import launcher
from tests.support.deployment import Service


@dataclass
class RoleProcess:
    role: str
    arguments: tuple[str, ...] = ()
    skew: int = 0
    service: Service | None = None

    @property
    def pid(self):
        return self.service.process.pid


class Supervisor:
    def __init__(self, deployment, controls, roles):
        self.processes = [RoleProcess(role) for role in roles]
        self.unexpected_exits = []
        """Exits that no fault explains."""
        self._deployment = deployment
        self._controls = controls

    def of(self, *roles):
        return [process for process in self.processes if process.role in roles]

    def restart_dead(self):
        for process in self.processes:
            if process.service and process.service.running:
                continue
            if process.service and (code := process.service.process.returncode) != launcher.CRASHED:
                self.unexpected_exits.append(
                    f"{process.role} exited with {code}: {process.service.log[-2000:]}"
                )
            command = [sys.executable, "-P", Path(launcher.__file__), self._controls.folder, process.skew]
            process.service = self._deployment.start(
                process.role, *process.arguments, command=[*map(str, command)]
            )

    def kill(self, processes):
        for process in processes:
            if process.service:
                process.service.stop(signal.SIGKILL)
                process.service = None

    def remove_role(self, role):
        self.kill(leaving := self.of(role))
        self.processes = [process for process in self.processes if process not in leaving]

    def started(self):
        return all(p.service and p.service.running and "started" in p.service.log for p in self.processes)

    def logged(self, phrase):
        """Count a phrase in the logs of all processes, running or ended."""
        return sum(service.log.count(phrase) for service in self._deployment.services)

    def stop_all(self):
        self.kill(self.processes)
        self._deployment.services.clear()

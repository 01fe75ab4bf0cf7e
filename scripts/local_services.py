"""MongoDB, RabbitMQ and Mailpit as child processes, with every port on loopback."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from scripts.programs import ServiceError, programs

HOST = "127.0.0.1"
START_SECONDS = 120
STOP_SECONDS = 30

_handed_out: set[int] = set()


def free_port(preferred: int | None = None) -> int:
    """Pick a port below the ephemeral range, where no outgoing connection takes it during an outage."""
    for port in (preferred, *(10_000 + secrets.randbelow(22_000) for _ in range(100))):
        if port and port not in _handed_out and _can_bind(port):
            _handed_out.add(port)
            return port
    raise ServiceError(f"no port is free on {HOST}")


def _can_bind(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_server((HOST, port)):
        return True
    return False


def _answers(port: int, greeting: bytes | None = None) -> bool:
    """Return whether the port accepts a connection and, given a greeting, replies to it."""
    with contextlib.suppress(OSError), socket.create_connection((HOST, port), timeout=2) as connection:
        if greeting is None:
            return True
        connection.sendall(greeting)
        return bool(connection.recv(1))
    return False


class Service(ABC):
    """A server that keeps its data and log in `folder`, and its port through restarts."""

    def __init__(self, folder: Path, port: int | None = None) -> None:
        self.folder = folder.absolute()
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self.port = port or free_port()
        self._processes: list[subprocess.Popen[bytes]] = []

    @property
    @abstractmethod
    def url(self) -> str: ...

    @property
    def pids(self) -> list[int]:
        """The running processes, the server itself last."""
        return [process.pid for process in self._processes if process.poll() is None]

    @property
    def alive(self) -> bool:
        return bool(self._processes) and self._processes[-1].poll() is None

    def start(self) -> None:
        """Start the server and wait until it answers. Raises ServiceError with the end of its log."""
        if self._processes:
            raise ServiceError(f"{type(self).__name__} is started already")
        if not _can_bind(self.port):
            raise ServiceError(f"{type(self).__name__} cannot start: port {self.port} is in use")
        self.data.mkdir(parents=True, exist_ok=True)
        try:
            self._launch(programs())
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        """Shut down cleanly."""
        for process in reversed(self._processes):
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
        self.kill()

    def kill(self) -> None:
        """End the server as a crash would."""
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.wait()

    def wipe(self) -> None:
        """Kill the server and delete its data. `start` then brings up an empty one."""
        self.kill()
        if self.data.exists():
            shutil.rmtree(self.data)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @abstractmethod
    def _launch(self, binaries: Path) -> None: ...

    def _spawn(self, command: Sequence[object], variables: Mapping[str, object] | None = None) -> None:
        # The user's own RABBITMQ_*, ERL_* or MP_* variables must not reach a private server.
        environment = {"PATH": os.defpath, "HOME": self.folder, "LANG": "C.UTF-8", **(variables or {})}
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                env={name: str(value) for name, value in environment.items()},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self._processes.append(process)

    def _await_answer(self, port: int, greeting: bytes | None = None) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(port, greeting):
            if not self.alive or time.monotonic() > deadline:
                ending = self.log.read_text(errors="replace")[-2000:]
                raise ServiceError(f"{type(self).__name__} did not start; {self.log} ends:\n{ending}")
            time.sleep(0.05)


class MongoDB(Service):
    cache_gb = 0.5

    @property
    def url(self) -> str:
        return f"mongodb://{HOST}:{self.port}"

    def _launch(self, binaries: Path) -> None:
        listen = ["--bind_ip", HOST, "--port", self.port, "--nounixsocket"]
        light = [
            f"--wiredTigerCacheSizeGB={self.cache_gb}",
            "--setParameter=diagnosticDataCollectionEnabled=false",
        ]
        # By default a query gives its core away every 10 ms, and crawls where the roles keep all cores busy.
        light.append("--setParameter=internalQueryExecYieldPeriodMS=1000")
        self._spawn([binaries / "mongod", "--dbpath", self.data, "--quiet", *listen, *light])
        self._await_answer(self.port)


class RabbitMQ(Service):
    """A broker. Put extra plugins into `folder/plugins`, and their names into `plugins`."""

    def __init__(self, folder: Path, port: int | None = None, plugins: Sequence[str] = ()) -> None:
        super().__init__(folder, port)
        self._plugins = plugins

    @property
    def url(self) -> str:
        return f"amqp://guest:guest@{HOST}:{self.port}/"

    def _launch(self, binaries: Path) -> None:
        # Left to itself, Erlang starts a port mapper on all interfaces that outlives the broker.
        mapper_port = free_port()
        self._spawn([binaries / "epmd", "-address", HOST, "-port", mapper_port])
        self._await_answer(mapper_port)
        (self.folder / "rabbitmq.conf").write_text(f"listeners.tcp.1 = {HOST}:{self.port}\n")
        (self.folder / "enabled_plugins").write_text(f"[{','.join(self._plugins)}].\n")
        home = binaries.parent / "lib" / "rabbitmq"
        variables = {
            "PATH": f"{binaries}{os.pathsep}{os.defpath}",
            "ERL_EPMD_ADDRESS": HOST,
            "ERL_EPMD_PORT": mapper_port,
            # Unlike the broker's own arguments, these also reach the helper node that it starts first.
            "ERL_FLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_SERVER_ERL_ARGS": "+Bi +pc unicode +sbwt none +sbwtdcpu none +sbwtdio none",
            "RABBITMQ_ALLOW_INPUT": 1,  # The script then becomes the broker, so that signals reach it.
            "RABBITMQ_NODENAME": "pagebell@localhost",
            "RABBITMQ_DIST_PORT": free_port(),
            "RABBITMQ_CONFIG_FILE": self.folder / "rabbitmq.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self.folder / "enabled_plugins",
            "RABBITMQ_PLUGINS_DIR": f"{home / 'plugins'}{os.pathsep}{self.folder / 'plugins'}",
            "RABBITMQ_MNESIA_BASE": self.data,
            "RABBITMQ_LOG_BASE": self.folder,
            "RABBITMQ_LOGS": "-",
        }
        self._spawn([home / "sbin" / "rabbitmq-server", "-noinput"], variables)
        self._await_answer(self.port, b"AMQP\x00\x00\x09\x01")


class Mailpit(Service):
    """A mail server that accepts any mail at `url` and shows it at `web_url`."""

    def __init__(self, folder: Path, port: int | None = None, web_port: int | None = None) -> None:
        super().__init__(folder, port)
        self.web_port = web_port or free_port()

    @property
    def url(self) -> str:
        return f"smtp://{HOST}:{self.port}"

    @property
    def web_url(self) -> str:
        return f"http://{HOST}:{self.web_port}"

    def _launch(self, binaries: Path) -> None:
        listen = ["--smtp", f"{HOST}:{self.port}", "--listen", f"{HOST}:{self.web_port}"]
        offline = ["--disable-version-check", "--smtp-disable-rdns"]
        self._spawn([binaries / "mailpit", "--database", self.data / "mail.db", *listen, *offline])
        self._await_answer(self.port, b"")
        self._await_answer(self.web_port)


@contextlib.contextmanager
def running(*services: Service) -> Iterator[None]:
    """Start the services side by side, and stop them all on the way out."""
    if services:
        programs()
    with contextlib.ExitStack() as stack:
        for service in services:
            stack.callback(service.stop)
        with ThreadPoolExecutor() as pool:
            list(pool.map(Service.start, services))
        yield

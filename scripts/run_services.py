"""Runs MongoDB, RabbitMQ and Mailpit on loopback until Ctrl-C, for trying the fleet without Docker."""

import argparse
import contextlib
import time
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from scripts.command import run_command
from scripts.local_services import Mailpit, MongoDB, RabbitMQ, Service, free_port, running
from scripts.programs import ServiceError


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/services", description=__doc__)
    default = user_cache_path("pagebell", appauthor=False) / "fleet"
    parser.add_argument("--data", type=Path, default=default, help="where data and logs go (%(default)s)")
    parser.add_argument("--fresh", action="store_true", help="delete the servers' data first")
    parser.add_argument("--any-ports", action="store_true", help="do not prefer the usual ports")
    options = parser.parse_args(arguments)
    options.data.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(options.data / "lock", timeout=0), contextlib.suppress(KeyboardInterrupt):
            _serve(options.data, options.fresh, usual_ports=not options.any_ports)
    except Timeout:
        raise ServiceError(f"Services already run in {options.data}; stop them, or give --data") from None
    return 0


def _serve(folder: Path, fresh: bool, usual_ports: bool) -> None:
    ports = [free_port(usual if usual_ports else None) for usual in (27017, 5672, 1025, 8025)]
    mongo, rabbit = MongoDB(folder / "mongodb", ports[0]), RabbitMQ(folder / "rabbitmq", ports[1])
    mail = Mailpit(folder / "mailpit", ports[2], ports[3])
    services: list[Service] = [mongo, rabbit, mail]
    if fresh:
        for service in services:
            service.wipe()
    with running(*services):
        print(f"export PAGEBELL_STORE={mongo.url}/pagebell")
        print(f"export PAGEBELL_BROKER={rabbit.url}")
        print(f"export PAGEBELL_SMTP={mail.url}")
        print("export PAGEBELL_MAIL_FROM=pagebell@example.com")
        print(f"# Mail arrives at {mail.web_url}. Ctrl-C stops the servers.", flush=True)
        while not (ended := [service for service in services if not service.alive]):
            time.sleep(1)
        raise ServiceError(f"{type(ended[0]).__name__} has stopped; see {ended[0].log}")


if __name__ == "__main__":
    run_command(main)

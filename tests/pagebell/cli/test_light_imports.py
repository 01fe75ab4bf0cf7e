"""A command pays only for the libraries that it needs."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from pagebell.cli.main import run
assert run(sys.argv[1:]) == 0
print(*{name.partition(".")[0] for name in sys.modules}, file=sys.stderr)
"""
FOR_SERVICES = {
    *("aio_pika", "aiohttp", "aiosmtplib", "apprise", "argon2", "croniter", "fastapi", "httpx", "jinja2"),
    *("lxml", "PIL", "playwright", "psutil", "pymongo", "rapidfuzz", "structlog", "uvicorn", "yaml"),
    *("cssselect", "jsonpath", "python_socks", "regex"),
}
FOR_TASKS = {"msgspec", "pydantic", "selectolax", "sqlite3", "uvloop"}


@pytest.mark.parametrize(("command", "needed"), [("--help", set()), ("list", FOR_TASKS)])
def test_no_heavy_import_is_needless(cli, command, needed):
    cli("add", "https://example.com/", "--selector", "h1", "--notify", "https://example.org/", "--no-check")
    done = subprocess.run([sys.executable, "-c", SCRIPT, command], capture_output=True, text=True, check=True)
    assert ("example.com" in done.stdout) == (command == "list")
    assert set(done.stderr.split()) & (FOR_SERVICES | FOR_TASKS) == needed


def test_a_plain_check_loads_only_what_it_uses(cli, site):
    site.serve("/", "<h1>One</h1>")
    cli("add", site.url("/"), "--selector", "h1", "--engine", "http")
    site.serve("/", "<h1>Two</h1>")
    command = [sys.executable, "-c", SCRIPT, "check", "--all"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "changed" in done.stdout.split()
    assert set(done.stderr.split()) & FOR_SERVICES == {"aiohttp", "rapidfuzz"}


def test_a_service_does_not_load_the_terminals_library():
    script = "import sys, pagebell.cli.roles; sys.exit('rich' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)

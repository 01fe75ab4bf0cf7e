"""The parts of the Compose fleet that run without Docker: its seccomp profile and its MongoDB user."""

import ctypes.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from pymongo import MongoClient
from pymongo.errors import OperationFailure

from scripts.local_services import HOST, MongoDB
from tests.support.deployment import COMMAND, Deployment

ROOT = Path(__file__).parents[2]
PROFILE = ROOT / "docker" / "seccomp.json"
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text(encoding="utf-8"))["services"]
AS_THE_IMAGES_USER = ["unshare", "--map-user=10001", "--map-group=10001"]


def test_only_workers_have_a_browser_and_none_of_them_reaches_the_store():
    worker = SERVICES["worker"]
    assert f"seccomp=./{PROFILE.relative_to(ROOT)}" in worker["security_opt"]
    assert "store" not in worker["networks"] and "MONGO" not in str(worker["environment"])
    for role in ("scheduler", "saver", "notifier", "web"):
        environment = SERVICES[role]["environment"]
        assert environment["PAGEBELL_BROWSER"] == "none" and "ROOT" not in str(environment)
        assert SERVICES[role]["depends_on"]["mongodb-user"] == {"condition": "service_completed_successfully"}
    assert "--auth" in SERVICES["mongodb"]["command"] and "environment" not in SERVICES["mongodb"]


@pytest.fixture
def confined():
    """Return the words that put a command under a profile, as a user who is not root."""
    if not (ctypes.util.find_library("seccomp") and shutil.which("unshare")):
        pytest.skip("this needs Linux with libseccomp")
    if subprocess.run([*AS_THE_IMAGES_USER, "true"], capture_output=True).returncode:
        pytest.skip("this machine forbids user namespaces")
    launcher = Path(__file__).with_name("under_seccomp.py")
    return lambda profile: [*AS_THE_IMAGES_USER, sys.executable, launcher, profile]


@pytest.mark.slow
@pytest.mark.browser
@pytest.mark.parametrize("user_namespaces", [True, False])
def test_chromium_keeps_its_sandbox_under_the_profile(
    tmp_path, site, browser_path, confined, user_namespaces
):
    profile = json.loads(PROFILE.read_text())
    if not user_namespaces:  # Docker's own profile refuses them.
        next(rule for rule in profile["syscalls"] if "clone" in rule["names"])["args"][0]["value"] |= (
            0x10000000
        )
    (tmp_path / "profile.json").write_text(json.dumps(profile))
    site.serve("/", "<p id=p></p><script>p.textContent = 6 * 7</script>")
    done = subprocess.run(
        [*confined(tmp_path / "profile.json"), *COMMAND, "preview", site.url(), "--engine", "browser"],
        env=Deployment(tmp_path, browser=browser_path, log_level="warning").environment(),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout.strip() == "42", done.stderr
    assert ("sandbox does not work" not in done.stderr) == user_namespaces


def test_the_profile_refuses_a_mount_namespace(confined):
    def succeeds(*flags):
        command = [*confined(PROFILE), "unshare", "--user", *flags, "true"]
        return subprocess.run(command, capture_output=True).returncode == 0

    assert (succeeds("--net"), succeeds("--mount", "--propagation=unchanged")) == (True, False)


class GuardedMongoDB(MongoDB):
    def _spawn(self, command, variables=None):
        super()._spawn([*command, "--auth"], variables)


@pytest.mark.slow
@pytest.mark.services
@pytest.mark.parametrize(("was_root", "root_password"), [(False, ""), (False, "r"), (True, ""), (True, "r")])
def test_the_roles_login_runs_pagebell_and_is_no_root(tmp_path, cli, site, was_root, root_password):
    site.serve("/", "text")
    with GuardedMongoDB(tmp_path / "mongodb") as server:
        address = f"{HOST}:{server.port}"

        def set_up(password):
            variables = os.environ | {"MONGO_PASSWORD": password, "MONGO_ROOT_PASSWORD": root_password}
            script = [sys.executable, ROOT / "docker" / "mongodb_user.py", address]
            return subprocess.run(script, env=variables, capture_output=True, text=True)

        if was_root:
            with MongoClient(address) as client:
                client.admin.command("createUser", "pagebell", pwd="p", roles=["root"])
        assert [set_up("p").stderr for _ in range(2)] == ["", ""]
        cli.set(store=(url := f"mongodb://pagebell:p@{address}/pagebell?authSource=admin"))
        cli("add", site.url())
        cli("status")
        cli("export", "all.pagebell")
        with MongoClient(url) as client, pytest.raises(OperationFailure, match="not authorized"):
            client.admin.command("createUser", "another", pwd="a", roles=[])
        assert (set_up("new").returncode == 0) == bool(root_password)

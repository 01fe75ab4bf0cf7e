"""What `scripts/start` does before the service runs. Nothing is downloaded here."""

import os
import shutil
import subprocess
import sys

import pytest

from scripts import chromium, run_embedded
from scripts.environment import ROOT


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """A machine without a browser, on which every installer fails. Returns the commands that were tried."""
    tried = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAGEBELL_BROWSER", "")
    monkeypatch.setattr(chromium, "TRIED", tmp_path / "tried")
    monkeypatch.setattr(chromium, "find_browser", lambda _: None)
    monkeypatch.setattr(chromium, "succeeds", lambda command, *_, **__: tried.append(" ".join(command)))
    monkeypatch.setattr(os, "execv", lambda _, command: tried.append(command[-1]))
    return tried


def test_without_a_browser_it_says_so_and_downloads_only_once(machine, monkeypatch, capsys):
    for _ in range(2):
        monkeypatch.setenv("PAGEBELL_BROWSER", "")
        run_embedded.main([])
        assert "without a browser" in capsys.readouterr().err
    assert "playwright install" in machine[0]
    assert machine[1:] == ["run", "run"]


def test_a_browser_that_does_not_start_is_not_used(machine, monkeypatch):
    monkeypatch.setattr(chromium, "find_browser", lambda _: "broken")
    run_embedded.main([])
    assert os.environ["PAGEBELL_BROWSER"] == "none"


@pytest.mark.parametrize(("user", "expected"), [(0, True), (1000, False)])
def test_only_root_falls_back_on_debian(machine, monkeypatch, user, expected):
    monkeypatch.setattr(os, "geteuid", lambda: user)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    assert not chromium.provide_browser(from_debian=True)
    assert machine[-1].endswith("chromium-headless-shell") == expected


@pytest.mark.parametrize(("status", "runs"), [(0, True), (2, True), (1, False)])
def test_the_service_runs_unless_the_task_was_refused(machine, monkeypatch, status, runs):
    monkeypatch.setenv("PAGEBELL_BROWSER", "none")
    add = f"import sys; assert sys.argv[1:] == ['add', '--if-absent', 'a b']; sys.exit({status})"
    monkeypatch.setattr(run_embedded, "PAGEBELL", [sys.executable, "-c", add])
    run_embedded.main(["a b"])
    assert machine == (["run"] if runs else [])


def test_an_installer_that_hangs_is_ended():
    assert not chromium.succeeds([sys.executable, "-c", "import signal; signal.pause()"], 0.1)


def test_an_old_python_gets_one_sentence(tmp_path):
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    (tmp_path / "python3").symlink_to(shutil.which("false"))
    done = subprocess.run(
        [ROOT / "scripts/start"], env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr.startswith("Pagebell needs Python 3.11")

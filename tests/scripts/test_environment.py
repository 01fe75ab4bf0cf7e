"""When `.venv` is made, added to or left alone; and that the lock files are sound."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts import environment
from scripts.environment import ROOT, prepare


@pytest.fixture
def project(tmp_path):
    (tmp_path / "requirements").mkdir()
    for name in ("requirements/run.txt", "requirements/dev.txt", "pyproject.toml"):
        (tmp_path / name).touch()
    return tmp_path


@pytest.fixture
def installs(monkeypatch):
    locks = []
    monkeypatch.setattr(environment, "_install", lambda _venv, lock, _project: locks.append(lock.stem))
    return locks


def test_each_lock_is_installed_once(project, installs):
    for lock in ("run", "run", "dev", "run", "dev"):
        prepare(project, lock)
    assert installs == ["run", "dev"]


@pytest.mark.parametrize(("changed", "kept"), [("requirements/run.txt", False), ("pyproject.toml", True)])
def test_a_changed_lock_makes_it_anew(project, installs, changed, kept):
    prepare(project, "run")
    (project / ".venv" / "package").touch()
    (project / changed).write_text("changed")
    prepare(project, "run")
    assert installs == ["run", "run"]
    assert (project / ".venv" / "package").exists() == kept


def test_the_users_own_environment_is_never_deleted(project, installs):
    (project / ".venv" / "bin").mkdir(parents=True)
    (project / ".venv" / "bin" / "python").write_text("theirs")
    for text in ("one", "two"):
        (project / "requirements" / "run.txt").write_text(text)
        prepare(project, "run")
    assert installs == ["run", "run"]
    assert (project / ".venv" / "bin" / "python").read_text() == "theirs"


def test_a_failed_install_is_tried_again(project, installs, monkeypatch):
    with monkeypatch.context() as offline:
        offline.setattr(environment, "_install", lambda *_: environment._run(["false"], "No network"))
        with pytest.raises(SystemExit, match="No network"):
            prepare(project, "run")
    prepare(project, "run")
    assert installs == ["run"]


def pins(lock):
    return (ROOT / "requirements" / f"{lock}.txt").read_text().splitlines()


def test_locks_hold_only_names_versions_and_markers():
    assert [pin for pin in pins("dev") if not re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]+)?", pin)] == []
    assert {pin.partition(" ;")[0] for pin in pins("run")} <= {pin.partition(" ;")[0] for pin in pins("dev")}


@pytest.mark.parametrize("lock", ["run", "dev"])
def test_locks_satisfy_the_project(lock):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = project["dependencies"] + (project["optional-dependencies"]["dev"] if lock == "dev" else [])
    versions = dict(pin.partition(" ;")[0].split("==") for pin in pins(lock))
    for need in map(Requirement, needs):
        version = versions.get(canonicalize_name(need.name))
        assert version and need.specifier.contains(version), f"{need}: regenerate, see docs/development.md"

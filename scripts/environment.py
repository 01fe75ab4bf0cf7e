"""Makes `.venv` from a lock file. It runs before any install, so it uses only the standard library."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def prepare(root: Path, lock: str) -> None:
    """Install a lock file into `.venv`, unless it is up to date."""
    venv = root / ".venv"
    locks = sorted((root / "requirements").glob("*.txt"))
    with locks[0].open() as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)  # Two scripts may start at once.
        _create(venv, _fingerprint(root, *locks))
        stamp, wanted = venv / f"installed-{lock}", _fingerprint(root, *locks, root / "pyproject.toml")
        if _read(stamp) != wanted:
            print(f"Installing requirements/{lock}.txt into {venv}", file=sys.stderr)
            _install(venv, root / "requirements" / f"{lock}.txt", root)
            stamp.write_text(wanted)


def _create(venv: Path, fingerprint: str) -> None:
    stamp, python = venv / "made-from", venv / "bin" / "python"
    # Made anew, so that no dropped package lingers. One without the stamp is the user's: we only add to it.
    if stamp.exists() and (_read(stamp) != fingerprint or not python.exists()):
        shutil.rmtree(venv)
    if not python.exists():
        _run([sys.executable, "-m", "venv", "--without-pip", venv], f"{venv} could not be made")
        stamp.write_text(fingerprint)


def _install(venv: Path, lock: Path, project: Path) -> None:
    python = venv / "bin" / "python"
    if not (venv / "bin" / "pip3").exists():
        _run(
            [python, "-m", "ensurepip"],
            "This Python lacks ensurepip; on Debian or Ubuntu install python3-venv",
        )
    pip: list[str | Path] = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    failure = "The packages could not be installed; pip says why above"
    _run([*pip, "--no-deps", "--no-compile", "--requirement", lock, "--editable", project], failure)
    # This uses every core, and pip only one. Like pip, it passes over a file that does not compile.
    subprocess.run([python, "-W", "ignore", "-m", "compileall", "-qq", "-j0", venv / "lib"])


def _run(command: list[str | Path], failure: str) -> None:
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        sys.exit(f"{failure}.")


def _fingerprint(root: Path, *files: Path) -> str:
    """Hash the files and the clone's path, because a virtual environment does not survive a move."""
    return hashlib.sha256(b"\0".join([bytes(root), *(file.read_bytes() for file in files)])).hexdigest()


def _read(stamp: Path) -> str | None:
    return stamp.read_text() if stamp.exists() else None


if __name__ == "__main__":
    try:
        prepare(ROOT, sys.argv[1])
    except OSError as error:
        sys.exit(f"The virtual environment could not be made: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

"""The peers, each installed in an environment of its own."""

import subprocess
import venv
from importlib.metadata import version
from pathlib import Path

from msgspec import Struct

REQUIREMENTS = {
    "urlwatch": ["urlwatch==2.29"],
    "webchanges": ["webchanges==3.37.*", f"playwright=={version('playwright')}", "psutil"],
    "changedetection": ["changedetection.io==0.60.10"],
}


class Peers(Struct, frozen=True):
    folder: Path

    def python(self, peer: str) -> Path:
        return self.folder / peer / "bin" / "python"

    def install(self, peer: str) -> None:
        done = self.folder / peer / "installed"
        if not done.exists():
            venv.create(self.folder / peer, with_pip=True, clear=True)
            subprocess.run([self.python(peer), "-m", "pip", "install", "-q", *REQUIREMENTS[peer]], check=True)
            done.touch()

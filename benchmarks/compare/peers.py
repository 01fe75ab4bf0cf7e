"""The peers, each installed in an environment of its own."""

import subprocess
import venv
from importlib.metadata import distributions, version
from pathlib import Path

from msgspec import Struct

REQUIREMENTS = {
    "urlwatch": ["urlwatch==2.29"],
    "webchanges": ["webchanges==3.37.*", f"playwright=={version('playwright')}", "psutil"],
    "changedetection": ["changedetection.io==0.71.3"],
}
_UNUSED = ("changedetection.io-skin-", "selenium")
"""No row needs these requirements, and not every package mirror can satisfy them."""


class Peers(Struct, frozen=True):
    folder: Path

    def python(self, peer: str) -> Path:
        return self.folder / peer / "bin" / "python"

    def install(self, peer: str) -> None:
        home = self.folder / peer
        if (home / "installed").exists():
            return
        venv.create(home, with_pip=True, clear=True)
        pip = [str(self.python(peer)), "-m", "pip", "install", "-q", "--no-warn-conflicts"]
        subprocess.run([*pip, "--no-deps", *REQUIREMENTS[peer]], check=True)
        installed = distributions(path=list(map(str, home.glob("lib/*/site-packages"))))
        needed = [need for each in installed for need in each.requires or () if not need.startswith(_UNUSED)]
        subprocess.run([*pip, *needed], check=True)
        (home / "installed").touch()

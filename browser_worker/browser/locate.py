"""Find a Chromium on this machine, without starting one."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from platformdirs import user_cache_path

from pagebell_core.logs import log

INSTALL_COMMAND = f"{shlex.quote(sys.executable)} -m playwright install --with-deps --only-shell chromium"

# A headless shell comes first: it needs about half the CPU of the full browser.
_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_BROWSERS = (
    "chromium",
    "google-chrome",
    "google-chrome-stable",
    "chromium-browser",
    "microsoft-edge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_PLAYWRIGHT_BUILDS = (
    "chromium_headless_shell-*/*/chrome-headless-shell",
    "chromium_headless_shell-*/*/headless_shell",
    "chromium-*/*/chrome",
)


def find_browser(setting: str | None) -> str | None:
    """Return the browser that PAGEBELL_BROWSER names (`none` turns it off), else the best one installed."""
    if setting is None:
        candidates = (*_SHELLS, *_playwright_builds(), *_BROWSERS)
        return next(filter(None, map(shutil.which, candidates)), None)
    if setting.lower() == "none":
        return None
    if (found := shutil.which(Path(setting).expanduser())) is None:
        log.warning(f"PAGEBELL_BROWSER: {setting!r} is no program; give the path of a Chromium, or unset it")
        return None
    return str(found)


def _playwright_builds() -> list[str]:
    folder = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or user_cache_path() / "ms-playwright")
    return [
        str(path) for pattern in _PLAYWRIGHT_BUILDS for path in sorted(folder.glob(pattern), reverse=True)
    ]

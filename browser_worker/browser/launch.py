"""Starting Chromium so that it reaches nothing on its own."""

import os

from playwright.async_api import Browser, Playwright
from playwright.async_api import Error as PlaywrightError

from pagebell_core.clock import SECOND
from pagebell_core.errors import CheckError, Retry
from pagebell_core.logs import log

START_SECONDS = 60
"""Every check that needs the browser waits for its start, and Playwright's own limit is three minutes."""

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-pings",
    # The page takes over the frame of the blank one before it. This replaces Playwright's list of features,
    # so the one that its screenshots use is repeated.
    "--enable-features=RenderDocument:level/subframe,CDPScreenshotNewSurface",
    # Each check has its gateway, which looks names up. Whatever does not go through one finds no address.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # The headless shell and the full browser spell this differently.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
]
# Frames below the fold have text too. This replaces Playwright's settings, so its mouse is repeated.
_SETTINGS = (
    "--blink-settings=lazyLoadEnabled=false,"
    "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
)


class BrowserLauncher:
    def __init__(self, path: str, images: bool) -> None:
        self._flags = [*_FLAGS, f"{_SETTINGS},imagesEnabled={str(images).lower()}"]
        self._path = path
        self._sandbox = not (hasattr(os, "geteuid") and os.geteuid() == 0)

    async def launch(self, playwright: Playwright) -> Browser:
        """Raises CheckError."""
        try:
            return await playwright.chromium.launch(
                executable_path=self._path,
                args=self._flags,
                timeout=START_SECONDS * SECOND,
                chromium_sandbox=self._sandbox,
                # The worker's environment holds its secrets, and the browser runs strangers' code.
                env={name: value for name, value in os.environ.items() if not name.startswith("PAGEBELL_")},
                # The worker closes it, after the checks in hand.
                handle_sigint=False,
                handle_sigterm=False,
            )
        except PlaywrightError as error:
            if not (self._sandbox and "sandbox" in error.message.lower().replace("--no-sandbox", "")):
                message = f"the browser {self._path} does not start: {error.message.splitlines()[0]}"
                raise CheckError("browser", message, Retry.SYSTEM) from error
        log.warning("Chromium's sandbox does not work on this machine, so pages run without it")
        self._sandbox = False
        return await self.launch(playwright)

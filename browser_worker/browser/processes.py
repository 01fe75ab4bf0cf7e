"""Watch and kill the processes of one browser: Playwright's driver, Chromium and Chromium's helpers."""

import contextlib
import os

import psutil

MIB = 1024 * 1024


class BrowserProcesses:
    """Tracks them with psutil, which detects a reused process id, so that no unrelated process is killed."""

    def __init__(self, browser_id: int) -> None:
        self._browser = psutil.Process(browser_id)
        # A launcher script may stand between the two.
        self._driver = next(
            (parent for parent in self._browser.parents() if parent.ppid() == os.getpid()), self._browser
        )

    @property
    def alive(self) -> bool:
        try:
            return all(
                each.is_running() and each.status() != psutil.STATUS_ZOMBIE
                for each in (self._driver, self._browser)
            )
        except psutil.Error:
            return False

    def memory(self) -> dict[psutil.Process, int]:
        """Measure each process in MiB, without the program's code, which all of them share."""
        sizes = {}
        for process in _tree(self._driver):
            with contextlib.suppress(psutil.Error):
                usage = process.memory_info()
                sizes[process] = (usage.rss - getattr(usage, "shared", 0)) // MIB
        return sizes

    def kill_browser(self) -> None:
        kill(*_tree(self._browser), *_tree(self._driver)[1:])

    def kill_all(self) -> None:
        kill(*_tree(self._browser), *_tree(self._driver))


def kill(*processes: psutil.Process) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _tree(root: psutil.Process) -> list[psutil.Process]:
    try:
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []

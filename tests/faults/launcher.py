"""Usage: launcher.py CONTROLS SKEW_MS COMMAND...

Runs a `pagebell` command with its clock and its writes wrapped, so that the product needs no hooks.
Files in the folder CONTROLS steer it while it runs; `FaultControls` writes them.
"""

import contextlib
import functools
import mmap
import os
import struct
import sys
import time
import zlib
from importlib import import_module
from pathlib import Path

CRASHED = 99
"""The exit code of an injected crash."""

SAVER_POINTS = ("blobs", "commit", "outbox", "history", "clear", "ack")
NOTIFIER_POINTS = ("claim", "webhook", "mail", "record")
"""Every durable step that a change goes through, in order. A crash comes right after the step."""


class FaultControls:
    def __init__(self, folder):
        self.folder = folder
        if not (clock := folder / "clock").exists():
            folder.mkdir()
            clock.write_bytes(bytes(8))
        with clock.open("r+b") as file:
            self._clock_offset = mmap.mmap(file.fileno(), 8)

    @property
    def clock_offset(self):
        """How many milliseconds the clock of every process is ahead."""
        return struct.unpack_from("q", self._clock_offset)[0]

    def advance_clocks(self, ms):
        # Not `pack_into`, which clears the bytes first: a reader would see the clock jump back.
        self._clock_offset[:] = struct.pack("q", self.clock_offset + ms)

    def now(self):
        return time.time_ns() // 1_000_000 + self.clock_offset

    def arm(self, point):
        (self.folder / f"crash-{point}").touch()

    def armed(self, point):
        return (self.folder / f"crash-{point}").exists()

    def crash_if_armed(self, point):
        # Only one process can remove the file, and its absence is the proof that the point was hit.
        with contextlib.suppress(FileNotFoundError):
            (self.folder / f"crash-{point}").unlink()
            os._exit(CRASHED)

    def combine_mail(self):
        (self.folder / "combine").touch()

    def break_outbox(self):
        (self.folder / "dropped").mkdir()

    def drops(self, alert):
        """A broken outbox drops a third of the alerts, the same ones whoever adds them."""
        if not (self.folder / "dropped").exists() or zlib.crc32(alert.id.encode()) % 3:
            return False
        if alert.event.type == "page.changed":
            (self.folder / "dropped" / alert.id).touch()
        return True

    def dropped(self):
        return [file.name for file in (self.folder / "dropped").iterdir()]


class CrashPoints:
    """Crashes the process after an armed step, if the step is about a change. Most are not."""

    def __init__(self, controls):
        self._controls = controls
        self._saving_a_change = False

    def install(self):
        self._after(_port("blobs"), "put", "result_saver", self._blobs_put)
        self._after(_port("states"), "save", "result_saver", self._states_saved)
        self._after(_port("outbox"), "add", "result_saver", self._saver_step("outbox"))
        self._after(_port("history"), "add", "result_saver", self._saver_step("history"))
        self._after(_delivery(), "ack", "result_saver", self._saver_step("ack"))
        self._after(_port("outbox"), "save", "notifier", _outbox_saved)
        self._after(_provider("webhook"), "send", "notifier", _sent("webhook"))
        self._after(_provider("email"), "send", "notifier", _sent("mail"))

    def _after(self, owner, name, role, point_of):
        method = getattr(owner, name)

        @functools.wraps(method)
        async def wrapped(instance, *arguments, **keywords):
            by_role = _called_from(role)
            outcome = await method(instance, *arguments, **keywords)
            if by_role and (point := point_of(arguments, outcome)):
                self._controls.crash_if_armed(point)
            return outcome

        setattr(owner, name, wrapped)

    def _blobs_put(self, arguments, _):
        self._saving_a_change = bool(arguments[0])
        return self._saving_a_change and "blobs"

    def _states_saved(self, _, saved):
        if self._saving_a_change and saved:
            if any(state.alerts for state in saved.values()):
                return "commit"
            return not any(state.rows for state in saved.values()) and "clear"
        return None

    def _saver_step(self, point):
        return lambda *_: self._saving_a_change and point


def _outbox_saved(_, saved):
    changes = [entry for entry in saved.values() if entry.alert.event.type == "page.changed"]
    if any(entry.status == "sent" for entry in changes):
        return "record"
    return any(entry.claimed for entry in changes) and "claim"


def _sent(point):
    return lambda arguments, _: arguments[1].payload["type"] == "page.changed" and point


def _called_from(package):
    """Look for the package on the stack, since under `pagebell run` all roles share one store."""
    frame = sys._getframe()
    while frame and not frame.f_globals.get("__name__", "").startswith(f"{package}."):
        frame = frame.f_back
    return frame is not None


def _port(name):
    store = "mongo" if os.environ.get("PAGEBELL_STORE") else "sqlite"
    return getattr(import_module(f"pagebell_core.store.{store}.{name}"), store.title() + name.title())


def _delivery():
    bus = "rabbit.subscription" if os.environ.get("PAGEBELL_BROKER") else "memory"
    return import_module(f"pagebell_core.bus.{bus}")._Delivery


def _provider(name):
    return getattr(import_module(f"notifier.providers.{name}"), f"{name.title()}Provider")


def _offset_clock(controls, skew):
    true_time = time.time_ns
    time.time_ns = lambda: true_time() + (controls.clock_offset + skew) * 1_000_000
    time.time = lambda: time.time_ns() / 1e9


def _let_outbox_break(controls):
    add = _port("outbox").add

    async def add_some(outbox, alerts):
        return await add(outbox, [alert for alert in alerts if not controls.drops(alert)])

    _port("outbox").add = add_some


def _pace_mail(controls):
    """The audit follows each change to a mail of its own. A trial of bursts only shortens their waits."""
    bursts = import_module("notifier.bursts")
    if (controls.folder / "combine").exists():
        bursts.SPACINGS[bursts.CHANGE] = bursts.BurstSchedule(waits=(2000,), quiet=4000)
    else:
        bursts.SINGLES = 10**9


def main(folder, skew, *command):
    controls = FaultControls(Path(folder))
    _offset_clock(controls, int(skew))
    if command[0] != "worker":
        _let_outbox_break(controls)
    if command[0] in ("run", "notifier"):
        _pace_mail(controls)
    if command[0] in ("run", "saver", "notifier"):
        CrashPoints(controls).install()
    return import_module("pagebell.cli.main").run(command)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

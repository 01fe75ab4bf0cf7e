"""Track the processes that have sent heartbeats lately, and route checks by what they can do."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pagebell_core.bus.topics import MAX_BUNDLE, Topic, check_topic
from pagebell_core.clock import Clock
from pagebell_core.records.heartbeat import Heartbeat, Role
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.store.ports import Heartbeats


class Fleet(Struct, frozen=True):
    processes: Sequence[Heartbeat]
    now: int

    def alive(self, role: Role) -> list[Heartbeat]:
        return [process for process in self.processes if process.role == role and process.alive(self.now)]

    @property
    def bundle(self) -> int:
        """Return a bundle size that takes at most a quarter of any worker's slots, to share work evenly."""
        return max(min((worker.slots // 4 for worker in self.alive("worker")), default=MAX_BUNDLE), 1)

    def lacks_browser(self, name: str | None) -> bool:
        """Tell whether there are workers (of that name), and none of them has a browser.

        One that has just left still counts, so that restarting it does not move its checks to HTTP.
        """
        recent = [process for process in self.processes if process.recent(self.now)]
        workers = [process for process in recent if process.role == "worker" and name in (None, process.name)]
        return bool(workers) and not any(worker.browser for worker in workers)

    def topic_for(self, wants_browser: bool, name: str | None) -> Topic:
        """Pick a check's topic. If no worker has a browser, any takes it, to use HTTP or to report that."""
        return check_topic(wants_browser and not self.lacks_browser(name), name)

    def stranded(self) -> set[Topic]:
        """Return the topics whose checks would wait for a browser that no worker has."""
        names = {None, *(process.name for process in self.processes if process.role == "worker")}
        return {check_topic(True, name) for name in names if self.lacks_browser(name)}


async def send_heartbeats(
    heartbeats: Heartbeats, heartbeat: Heartbeat, clock: Clock, role_loop: RoleLoop
) -> None:
    """Write heartbeats to the store until the role stops, then remove this process's entry."""

    async def beat() -> None:
        await heartbeats.put([replace(heartbeat, at=clock(), holding=tuple(role_loop.holding))])

    await role_loop.repeat(beat, heartbeat.period)
    await role_loop.retry_until_done(lambda: heartbeats.forget([heartbeat.id]))

"""The scheduler and the saver on a real store, stepped by hand under a fake clock."""

import asyncio
from contextlib import asynccontextmanager

from msgspec.structs import replace

from browser_worker.check_run import success_of
from pagebell.operations.context import Context
from pagebell.operations.tasks.editing import add_task, edit_task
from pagebell_content.extract import extract
from pagebell_content.page import Page
from pagebell_core.bus.memory import MemoryBus
from pagebell_core.errors import CheckError, Retry
from pagebell_core.ids import key_of
from pagebell_core.records.check import Check, Failure, Result
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.commit import change_states
from result_saver.saver import Saver
from scheduler.cron_checker import CronChecker
from scheduler.heartbeats import HeartbeatRegistry
from scheduler.planner import Planner
from tests.support.waiting import FakeClock

HOOK = "http://127.0.0.1:1/hook"
KEY = key_of(1)
UNAVAILABLE = Failure(kind="http_status", message="the server answered 503", retry=Retry.TRANSIENT)
NOT_FOUND = Failure(kind="http_status", message="the server answered 404")


@asynccontextmanager
async def working(role):
    """Run `role(role_loop)` for as long as the block lasts."""
    role_loop = RoleLoop()
    running = asyncio.create_task(role(role_loop))
    try:
        yield
    finally:
        role_loop.stop()
        await running


def read_page(page, check):
    known = None if check.definition.keep_pages else check.known
    return success_of(extract(page, check.definition), page, known)


class RecordingBus(MemoryBus):
    """Keeps what is published for the test to deliver, late, twice or never."""

    def __init__(self):
        super().__init__()
        self.messages = []

    async def publish(self, messages):
        self.messages += messages

    async def purge(self, topic):
        self.messages = [message for message in self.messages if message.topic != topic]

    async def depth(self, topic, priority="medium"):
        return sum(m.topic == topic and m.priority == priority for m in self.messages)


class Bench:
    def __init__(self, store, **settings):
        self.store = store
        self.clock = FakeClock()
        self.settings = Settings(**{"site_rate": 0, **settings})
        self.context = Context(store, self.settings, self.clock)
        self.saver = Saver(store, self.settings, self.clock)
        self.restart()

    def restart(self):
        """Start a new scheduler, on a bus that has lost everything."""
        self.bus = RecordingBus()
        self.checker = self.scheduler()

    def scheduler(self, name=None):
        planner = Planner(self.store, self.bus, self.settings, self.clock, name)
        registry = HeartbeatRegistry(self.store.heartbeats, self.clock)
        return CronChecker(self.store, planner, registry, self.settings.scan_interval, self.clock)

    async def add(self, **fields):
        defaults = {"_id": 1, "pageURL": "http://127.0.0.1:1/", "notify": [HOOK], "engine": "http"}
        schedule = {} if "every" in fields else {"cronSyntax": "0 * * * *"}
        return await add_task(self.context, defaults | schedule | fields)

    async def edit(self, key=KEY, **fields):
        document = await self.document(key)
        await edit_task(self.context, document, document.fields | fields)

    async def request(self, key=KEY):
        await change_states(self.store, [key], lambda state: replace(state, requested=True))

    async def document(self, key=KEY):
        return (await self.store.tasks.load([key]))[key]

    async def state(self, key=KEY):
        return (await self.store.states.load([key]))[key]

    async def poll(self, checker=None):
        """Poll once, and return the checks that were published."""
        await (checker or self.checker).poll(100)
        messages, self.bus.messages = self.bus.messages, []
        self.last_messages = messages
        return [Check.unpack(message.body) for message in messages]

    def result(self, check, page, engine="http"):
        """Build the result that a worker would send. `page` is HTML, or a Failure."""
        outcome = page
        if isinstance(page, str):
            try:
                outcome = read_page(Page(body=page.encode(), content_type="text/html; charset=utf-8"), check)
            except CheckError as error:
                outcome = Failure.of(error)
        return Result(
            ticket=check.ticket, outcome=outcome, worker="w", engine=engine, started_at=self.clock()
        )

    async def answer(self, check, page, **options):
        self.clock.now = max(self.clock.now, check.ready_at)
        assert await self.saver.save([self.result(check, page, **options)]) == {}

    async def next_check(self):
        """Return the task's next check, and move the clock on to its time."""
        while not (checks := await self.poll()):
            self.clock.now = max(self.clock.now + 1, (await self.state()).due_at)
        self.clock.now = max(self.clock.now, checks[0].ready_at)
        return checks[0]

    async def check(self, page, **options):
        """Run the task's next check, and return the newest row."""
        await self.answer(await self.next_check(), page, **options)
        return (await self.store.history.latest(KEY, 1) or [None])[0]

    async def rows(self, key=KEY):
        return await self.store.history.after(key, 0, 10_000)

    async def verdicts(self, key=KEY):
        return [row.verdict for row in await self.rows(key)]

    async def alerts(self, key=KEY):
        return [entry.alert for entry in await self.store.outbox.of_task(key)]

    async def events(self, key=KEY):
        return [alert.event.type for alert in await self.alerts(key)]

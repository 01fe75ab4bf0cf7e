"""Sets up a deployment with servers of its own, which faults are free to kill and wipe."""

import contextlib
from dataclasses import dataclass

from pagebell_core.store.mongo import open_mongo
from pagebell_core.store.ports import Store
from pagebell_core.store.sqlite import open_sqlite
from scripts.local_services import MongoDB, RabbitMQ, running
from tests.faults.launcher import FaultControls
from tests.faults.pages import ChangingSite
from tests.faults.receivers import Receivers
from tests.faults.supervisor import Supervisor
from tests.support.deployment import Deployment
from tests.support.mail import MailServer
from tests.support.relay import SilencingRelay
from tests.support.site import Site

ROLES = ("scheduler", "worker", "saver", "notifier")
LEASE_SECONDS = 2
PREFIX = "faults"
SETTINGS = {
    "lease": f"{LEASE_SECONDS}s",
    "retry_delay": "100ms",
    "max_attempts": 1000,  # With so short a back-off the default would last only five minutes.
    "mail_from": "pagebell@example.com",
    "prefix": PREFIX,
}


@dataclass
class TrialEnvironment:
    deployment: Deployment
    controls: FaultControls
    supervisor: Supervisor
    site: ChangingSite
    receivers: Receivers
    store: Store
    mongo: MongoDB | None
    rabbit: RabbitMQ | None
    relays: dict[str, SilencingRelay]
    """The ways by which a fleet's roles reach the `store` and the `broker`."""


@contextlib.asynccontextmanager
async def open_environment(folder, seed, *, fleet, pages, rendered=0):
    """Set up a fleet with two of every role, or else `pagebell run`. `rendered` pages use Chromium."""
    folder.mkdir(exist_ok=True)
    async with contextlib.AsyncExitStack() as stack:
        server, hooks, mail = (stack.enter_context(each) for each in (Site(), Site(), MailServer()))
        # A fleet's workers have a browser in any case, so that every queue has a consumer.
        settings = SETTINGS | {"smtp": mail.url, "browser": None if fleet or rendered else "none"}
        mongo = rabbit = None
        relays = {}
        if fleet:
            mongo, rabbit = MongoDB(folder / "mongodb"), RabbitMQ(folder / "rabbitmq")
            stack.enter_context(running(mongo, rabbit))
            stack.callback(rabbit.wipe)
            stack.callback(mongo.wipe)
            urls = {"store": f"{mongo.url}/{PREFIX}", "broker": rabbit.url}
            relays = {name: stack.enter_context(SilencingRelay(url)) for name, url in urls.items()}
            settings |= {name: relay.url for name, relay in relays.items()}
        deployment, controls = Deployment(folder, **settings), FaultControls(folder / "controls")
        site, receivers = (
            ChangingSite(server, controls.now, seed, pages, rendered),
            Receivers(hooks, mail, seed),
        )
        deployment.import_tasks(site.tasks(receivers.addresses))
        store = await _open_store(mongo, deployment.settings["home"])
        stack.push_async_callback(store.close)
        supervisor = Supervisor(deployment, controls, ROLES * 2 if fleet else ["run"])
        stack.callback(supervisor.stop_all)
        yield TrialEnvironment(
            deployment, controls, supervisor, site, receivers, store, mongo, rabbit, relays
        )


async def _open_store(mongo, home):
    """The trial reads the store directly, so that it keeps its sight while the roles lose theirs."""
    return await (open_mongo(f"{mongo.url}/{PREFIX}") if mongo else open_sqlite(home / "pagebell.sqlite"))

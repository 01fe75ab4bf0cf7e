"""Faults of those who get the alerts."""

from tests.faults.stage import LEASE_SECONDS


async def go_down(trial):
    """Long enough for a task's alerts to queue up behind one another."""
    stage = trial.stage
    failures, changes = stage.crew.logged("alert will be tried again"), stage.world.changes
    stage.receivers.stop()
    try:
        await trial.until_logged("alert will be tried again", failures)
        await trial.until(lambda: stage.world.changes >= changes + 2 * len(stage.world.pages), "a backlog")
    finally:
        stage.receivers.start()


async def answer_slowly(trial):
    """Slower than a lease, which the notifier therefore has to renew."""
    receivers = trial.stage.receivers
    before, receivers.delay = receivers.slow_answers, LEASE_SECONDS + 0.5
    try:
        await trial.until(lambda: receivers.slow_answers > before, "a slow answer")
    finally:
        receivers.delay = 0


async def flap(trial):
    receivers = trial.stage.receivers
    before, receivers.flapping = receivers.refusals, True
    receivers.mail.refuse(*["451 Try later"] * 3)
    try:
        for refusals in (5, 10, 15):
            await trial.until(lambda n=refusals: receivers.refusals >= before + n, "refused webhooks")
            receivers.stop()
            receivers.start()
    finally:
        receivers.flapping = False

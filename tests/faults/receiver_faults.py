"""Faults of the webhook receiver and the mail server."""

from tests.faults.environment import LEASE_SECONDS


async def go_down(trial):
    """Stop the receivers long enough for a task's alerts to queue up behind one another."""
    env = trial.env
    failures, changes = env.supervisor.logged("alert will be tried again"), env.site.changes
    env.receivers.stop()
    try:
        await trial.until_logged("alert will be tried again", failures)
        await trial.until(lambda: env.site.changes >= changes + 2 * len(env.site.pages), "a backlog")
    finally:
        env.receivers.start()


async def answer_slowly(trial):
    """Answer webhooks more slowly than a lease lasts, which the notifier therefore has to renew."""
    receivers = trial.env.receivers
    before, receivers.delay = receivers.slow_answers, LEASE_SECONDS + 0.5
    try:
        await trial.until(lambda: receivers.slow_answers > before, "a slow answer")
    finally:
        receivers.delay = 0


async def flap(trial):
    receivers = trial.env.receivers
    before, receivers.flapping = receivers.refusals, True
    receivers.mail.refuse(*["451 Try later"] * 3)
    try:
        for refusals in (5, 10, 15):
            await trial.until(lambda n=refusals: receivers.refusals >= before + n, "refused webhooks")
            receivers.stop()
            receivers.start()
    finally:
        receivers.flapping = False

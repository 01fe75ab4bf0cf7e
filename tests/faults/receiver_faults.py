"""Faults of the webhook receiver and the mail server."""

from pagebell_core.alerting.target_statuses import failing_targets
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


async def refuse_everything(trial):
    """Revoke the webhook and spend the mail quota. Their alerts must wait, however many pile up."""
    env = trial.env
    env.receivers.refusal, changes = trial.rng.choice([401, 403, 404, 410]), env.site.changes
    env.receivers.mail.refuse(*["550 5.4.5 Daily sending quota exceeded"] * 3)

    async def is_paused():
        return any(status.paused for status in await failing_targets(env.store))

    try:
        await trial.until(is_paused, "a paused target")
        await trial.until(lambda: env.site.changes >= changes + 2 * len(env.site.pages), "a backlog")
    finally:
        env.receivers.refusal = None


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

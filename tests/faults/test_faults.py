"""Fault trials with a fixed seed. After a failure, the log of every process is in the test's folder."""

import random

import pytest

from tests.faults.audit import LOST
from tests.faults.catalogue import (
    CRASHES,
    EMBEDDED,
    FLEET,
    KILL_CHROMIUM,
    KILL_RUN,
    REFUSING_TARGETS,
    SILENCES,
)
from tests.faults.environment import open_environment
from tests.faults.trial import Trial

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SEED = 1


async def run_trial(folder, faults, **setting):
    faults = random.Random(SEED).sample(faults, len(faults))
    async with open_environment(folder, SEED, **setting) as env:
        report = await Trial(env, SEED).run(faults, changes=0)
    assert report.violations == [], f"the logs are in {folder}"
    assert report.counts["faults"] == len(faults)


def short_and_long(few, every):
    return pytest.mark.parametrize(
        "faults", [pytest.param(few, id="short"), pytest.param(every, id="long", marks=pytest.mark.long)]
    )


@pytest.mark.services
@pytest.mark.browser
@short_and_long([CRASHES["commit"], CRASHES["claim"], *SILENCES], FLEET)
async def test_a_fleet_with_two_of_every_role_loses_nothing(tmp_path, faults):
    await run_trial(tmp_path, faults, fleet=True, pages=6)


@pytest.mark.browser
async def test_a_killed_chromium_loses_nothing(tmp_path):
    await run_trial(tmp_path, [KILL_CHROMIUM], fleet=False, pages=2, rendered=1)


async def test_mail_that_is_combined_loses_nothing(tmp_path):
    async with open_environment(tmp_path, SEED, fleet=False, pages=6) as env:
        env.controls.combine_mail()
        for page in env.site.pages:  # The audit cannot follow a change into a combined mail.
            page.targets = ("webhook",)
            await env.store.tasks.update(page.key, {"notify": [*env.receivers.addresses.values()]})
        report = await Trial(env, SEED).run([REFUSING_TARGETS, KILL_RUN], changes=0)
        entries = [entry for page in env.site.pages for entry in await env.store.outbox.of_task(page.key)]
    mailed = [each for each in entries if each.alert.target.url.startswith("mailto:")]
    statuses = [each.status for each in mailed if each.alert.event.type == "page.changed"]
    told = env.receivers.changes_in_mail().values()
    assert [case for _, case in report.violations if "target='mail'" not in case] == []
    assert statuses == ["sent"] * env.site.changes
    assert sum(told) >= env.site.changes and max(told) > 1


async def test_a_broken_outbox_turns_the_suite_red(tmp_path):
    async with open_environment(tmp_path, SEED, fleet=False, pages=12) as env:
        env.controls.break_outbox()
        report = await Trial(env, SEED).run([], changes=0)
    assert env.controls.dropped()
    assert report.broken() == {LOST: len(env.controls.dropped())}


@short_and_long([KILL_RUN, CRASHES["webhook"], REFUSING_TARGETS], [*EMBEDDED, KILL_RUN])
async def test_one_process_on_sqlite_loses_nothing(tmp_path, faults):
    await run_trial(tmp_path, faults, fleet=False, pages=6)

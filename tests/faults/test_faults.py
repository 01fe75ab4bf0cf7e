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


async def test_a_broken_outbox_turns_the_suite_red(tmp_path):
    async with open_environment(tmp_path, SEED, fleet=False, pages=12) as env:
        env.controls.break_outbox()
        report = await Trial(env, SEED).run([], changes=0)
    assert env.controls.dropped()
    assert report.broken() == {LOST: len(env.controls.dropped())}


@short_and_long([KILL_RUN, CRASHES["webhook"], REFUSING_TARGETS], [*EMBEDDED, KILL_RUN])
async def test_one_process_on_sqlite_loses_nothing(tmp_path, faults):
    await run_trial(tmp_path, faults, fleet=False, pages=6)

"""Faults of the broker and the store."""

import asyncio
import contextlib
import resource

from pymongo import AsyncMongoClient

OUTAGE_SECONDS = 1.5


async def restart_rabbit(trial):
    trial.stage.rabbit.kill()
    await asyncio.to_thread(trial.stage.rabbit.start)


async def wipe_rabbit(trial):
    trial.stage.rabbit.wipe()
    await asyncio.to_thread(trial.stage.rabbit.start)


async def restart_mongo(trial):
    trial.stage.mongo.kill()
    await asyncio.to_thread(trial.stage.mongo.start)


async def refuse_mongo_writes(collections, trial):
    """A validator that no document passes: reads go on, as on a full disk."""
    refusals = trial.stage.crew.logged("failed validation")
    async with AsyncMongoClient(trial.stage.deployment.settings["store"]) as client:

        async def validate(validator):
            for name in collections:
                await client.get_default_database().command("collMod", name, validator=validator)

        await validate({"_id": {"$exists": False}})
        try:
            await trial.until_logged("failed validation", refusals)
            await trial.carry_on(OUTAGE_SECONDS)
        finally:
            await validate({})


async def fill_disk(trial):
    """The kernel refuses writes past a file size. First the log has room to show that; then it has none."""
    [post] = trial.stage.crew.of("run")
    refusals = trial.stage.crew.logged("disk I/O error")
    with _file_size_limit(post, len(post.service.log.encode()) + 48 * 1024):
        await trial.until_logged("disk I/O error", refusals)
    await trial.recover()
    with _file_size_limit(post, 1):
        await trial.carry_on(OUTAGE_SECONDS)


@contextlib.contextmanager
def _file_size_limit(post, size):
    service, pid = post.service, post.pid
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        if service.running:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)

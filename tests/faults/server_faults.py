"""Faults of the broker and the store."""

import asyncio
import contextlib
import resource

from pymongo import AsyncMongoClient

from tests.faults.trial import require

OUTAGE_SECONDS = 1.5


async def restart_rabbit(trial):
    trial.env.rabbit.kill()
    await asyncio.to_thread(trial.env.rabbit.start)


async def wipe_rabbit(trial):
    trial.env.rabbit.wipe()
    await asyncio.to_thread(trial.env.rabbit.start)


async def restart_mongo(trial):
    trial.env.mongo.kill()
    await asyncio.to_thread(trial.env.mongo.start)


async def silence(server, trial):
    """Drop all that is sent over the open connections to a server, without closing any."""
    require(trial.env.relays[server].silence(), f"no connection to the {server} was open")
    await trial.keep_running(OUTAGE_SECONDS)


async def refuse_mongo_writes(collections, trial):
    """Set a validator that no document passes. Reads go on, as on a full disk."""
    refusals = trial.env.supervisor.logged("failed validation")
    async with AsyncMongoClient(trial.env.deployment.settings["store"]) as client:

        async def validate(validator):
            for name in collections:
                await client.get_default_database().command("collMod", name, validator=validator)

        await validate({"_id": {"$exists": False}})
        try:
            await trial.until_logged("failed validation", refusals)
            await trial.keep_running(OUTAGE_SECONDS)
        finally:
            await validate({})


async def fill_disk(trial):
    """Limit the process's file size: first with room for the log to show the error, and then without."""
    [process] = trial.env.supervisor.of("run")
    refusals = trial.env.supervisor.logged("disk I/O error")
    with _file_size_limit(process, len(process.service.log.encode()) + 48 * 1024):
        await trial.until_logged("disk I/O error", refusals)
    await trial.recover()
    with _file_size_limit(process, 1):
        await trial.keep_running(OUTAGE_SECONDS)


@contextlib.contextmanager
def _file_size_limit(process, size):
    service, pid = process.service, process.pid
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        if service.running:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)

"""Copy each task's owner into its changes and alerts, so that one index can list a member's."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from pymongo import UpdateMany

from pagebell_core.page_keys import site_key_of
from pagebell_core.store.mongo.database import Mongo, to_id, to_key, write_ignoring_duplicates
from pagebell_core.store.mongo.foreign import ForeignReader
from pagebell_core.task.documents import TaskDocument


async def owners_of(database: Mongo, task_keys: Collection[str]) -> dict[str, str | None]:
    """Find the owners of tasks. A site's page has its site's."""
    sites = {key: site for key in task_keys if (site := site_key_of(key))}
    ids = [to_id(key) for key in {*task_keys, *sites.values()} if not key.startswith("p:")]
    if not ids:
        return {}
    found = await ForeignReader(database["task"]).find({"_id": {"$in": ids}}, {"userId": 1})
    owners = {to_key(fields["_id"]): TaskDocument("", fields).owner for fields in found}
    return {key: owners[site] for key, site in sites.items() if site in owners} | owners


async def reassign(database: Mongo, owners: Mapping[str, str | None]) -> None:
    tasks = defaultdict(list)
    for key, owner in owners.items():
        tasks[owner].append(key)
    changes, alerts = [], []
    for owner, keys in tasks.items():
        stale, change = {"place": {"$exists": True}, "owner": {"$ne": owner}}, {"$set": {"owner": owner}}
        ids = [to_id(key) for key in keys]
        changes.append(UpdateMany({"taskId": {"$in": ids}, **stale}, change, hint="taskId_1_beginTime_1"))
        alerts.append(UpdateMany({"alert.task.key": {"$in": keys}, **stale}, change))
    await write_ignoring_duplicates(database["taskHistory"], changes)
    await write_ignoring_duplicates(database["outbox"], alerts)

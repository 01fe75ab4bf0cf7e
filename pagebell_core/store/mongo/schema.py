"""Create and migrate the indexes. A database's schema version is the number of migrations that it has had.

Without transactions a migration can be interrupted, or run by two processes at once: each must be repeatable.
"""

from collections.abc import Awaitable, Callable, Sequence

from pymongo import IndexModel
from pymongo.errors import OperationFailure

from pagebell_core.errors import PagebellError
from pagebell_core.records.history import VERDICTS
from pagebell_core.store.change_index import UNINDEXED
from pagebell_core.store.mongo.change_index import BY_TERM, HAS_TERMS
from pagebell_core.store.mongo.database import Mongo, guarded
from pagebell_core.store.mongo.listings import index_for
from pagebell_core.store.mongo.states import PUBLISHED
from pagebell_core.store.mongo.tasks import ONE_SCHEDULER, TOUCHED
from pagebell_core.store.mongo.users import ANY_CASE, IS_ACCOUNT
from pagebell_core.store.ports import require_known_schema
from pagebell_core.task.documents import Fields

Migration = Callable[[Mongo], Awaitable[None]]

OLDEST_MONGODB = 6
"""This release added `$in` and `$or` to the filters of indexes."""

# An unchanged check adds nothing to an index with one of these filters.
_LISTED = {"place": {"$exists": True}}
_NOTABLE = {"verdict": {"$in": [verdict for verdict in VERDICTS if verdict != "unchanged"]}}
_RUNS = (["userId"], ["tags"], ["userId", "tags"])
_PLAIN = ["number", "string", "objectId", "date", "timestamp", "bool", "binData"]
_PARALLEL_ARRAYS = 171


def _one_list(run: Sequence[str]) -> Fields:
    """Build an index filter that leaves out documents with two lists, which MongoDB would refuse to store.

    A filter cannot negate. This one lets a list through that starts with null, or mixes objects and values.
    """
    names = ["createdTime" if name == "tags" else name for name in run]
    plain = [{"$or": [{name: None}, {name: {"$type": _PLAIN}}]} for name in names]
    return {"$and": [*({f"{name}.0": None} for name in names), *plain]}


async def _create_indexes(database: Mongo) -> None:
    server = await database.client.server_info()
    if server["versionArray"][0] < OLDEST_MONGODB:
        raise PagebellError(
            f"MongoDB is at {server['version']}, and Pagebell needs {OLDEST_MONGODB}.0 or later"
        )
    indexes = {
        "task": [
            IndexModel(TOUCHED, partialFilterExpression=ONE_SCHEDULER),
            IndexModel("extra.alias"),
            IndexModel("after", sparse=True),
            IndexModel("pageURL"),
            IndexModel(index_for([])),
            *(IndexModel(index_for(run), partialFilterExpression=_one_list(run)) for run in _RUNS),
        ],
        "taskState": [
            IndexModel("dueAt", sparse=True),
            IndexModel("wakeAt", sparse=True),
            IndexModel(["lane", "readyAt"], partialFilterExpression=PUBLISHED),
            IndexModel(["facets", "place"]),
        ],
        "taskHistory": [
            IndexModel(["taskId", "beginTime"], unique=True),
            IndexModel(["verdict", "finishTime"]),
            IndexModel(["taskId", "verdict", "beginTime"], partialFilterExpression=_NOTABLE),
            IndexModel("place", partialFilterExpression=_LISTED),
            IndexModel(["owner", "place"], partialFilterExpression=_LISTED),
        ],
        "user": [
            IndexModel(
                "email", name="account", unique=True, collation=ANY_CASE, partialFilterExpression=IS_ACCOUNT
            )
        ],
        "token": [IndexModel("userKey"), IndexModel("expiresAt", sparse=True)],
        "taskBlob": [IndexModel("taskKey")],
        "outbox": [
            IndexModel(["status", "dueAt", "target"]),
            IndexModel(["alert.thread", "status", "alert.position"]),
            IndexModel(["alert.task.key", "alert.position"]),
            *(IndexModel([*run, "status", "place"]) for run in ([], ["owner"], ["alert.task.key"])),
        ],
        **{name: [IndexModel(["rank", "_id"])] for name in ("deadLetter", "filterSet", "site")},
    }
    for name, models in indexes.items():
        try:
            await database[name].create_indexes(models)
        except OperationFailure as error:
            if error.code != _PARALLEL_ARRAYS:
                raise
            raise PagebellError(
                "MongoDB cannot index a task whose userId, createdTime or workerId is a list with null or an "
                "object in it; find it with a query like {userId: {$type: 'array'}}, and mend it"
            ) from None


_SECOND_RECORD_TABLES = (
    "memberUsage",
    "formSubmission",
    "pagebellSettings",
    "modelUsage",
    "modelQuestion",
    "confirmations",
    "targetStatus",
    "channel",
)


async def _create_second_indexes(database: Mongo) -> None:
    indexes = {
        "taskHistory": [IndexModel(BY_TERM, partialFilterExpression=HAS_TERMS)],
        "taskChain": [IndexModel("taskKey"), IndexModel("members")],
        "outbox": [IndexModel(["target", "status", "place"])],
        **{name: [IndexModel(["rank", "_id"])] for name in _SECOND_RECORD_TABLES},
    }
    for name, models in indexes.items():
        await database[name].create_indexes(models)
    unindexed = {"verdict": "changed", "terms": {"$exists": False}}
    await database["taskHistory"].update_many(unindexed, {"$set": {"terms": [UNINDEXED]}})


MIGRATIONS: tuple[Migration, ...] = (_create_indexes, _create_second_indexes)


@guarded
async def migrate(database: Mongo, migrations: Sequence[Migration] = MIGRATIONS) -> None:
    meta = database["pagebellMeta"]
    found = (await meta.find_one({"_id": "schema"}) or {}).get("version", 0)
    require_known_schema(found, len(migrations))
    for version, migration in enumerate(migrations[found:], found + 1):
        await migration(database)
        await meta.update_one({"_id": "schema"}, {"$max": {"version": version}}, upsert=True)

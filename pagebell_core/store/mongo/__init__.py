"""Implement the store in MongoDB, standalone or as a replica set. It needs no transactions."""

from pagebell_core.records.bookkeeping import ApplyManifest, RestoreProgress
from pagebell_core.records.channel import Channel
from pagebell_core.records.confirmations import Confirmations
from pagebell_core.records.dead_letter import DeadLetter
from pagebell_core.records.member_usage import MemberUsage
from pagebell_core.records.model import ModelQuestion, ModelUsage
from pagebell_core.records.site import Site
from pagebell_core.records.stored_settings import StoredSettings
from pagebell_core.records.submission import Submission
from pagebell_core.records.target_status import TargetStatus
from pagebell_core.records.user import ReadMarks
from pagebell_core.store.delta_blobs import DeltaBlobs
from pagebell_core.store.mongo.blobs import MongoBlobs
from pagebell_core.store.mongo.chains import MongoChains
from pagebell_core.store.mongo.change_index import MongoChangeIndex
from pagebell_core.store.mongo.database import connect, stalled_call
from pagebell_core.store.mongo.history import MongoHistory
from pagebell_core.store.mongo.listings import MongoListings
from pagebell_core.store.mongo.outbox import MongoOutbox
from pagebell_core.store.mongo.record_table import MongoHeartbeats, MongoRecordTable
from pagebell_core.store.mongo.schema import migrate
from pagebell_core.store.mongo.states import MongoStates
from pagebell_core.store.mongo.tasks import MongoTasks
from pagebell_core.store.mongo.unchanged_checks import MongoUnchangedChecks
from pagebell_core.store.mongo.users import MongoTokens, MongoUsers
from pagebell_core.store.ports import Store
from pagebell_core.store.site_pages import with_site_pages
from pagebell_core.task.filter_set import FilterSet


async def open_mongo(url: str, lease: int | None = None) -> Store:
    """Open the store, creating the indexes or bringing the schema up to date. A service gives its lease."""
    if lease:  # Building an index may take far longer than a lease.
        await (await open_mongo(url)).close()
    database = connect(url, lease)
    try:
        await migrate(database)
    except BaseException:
        await database.client.close()
        raise
    store = Store(
        tasks=MongoTasks(database["task"]),
        states=MongoStates(database["taskState"]),
        history=MongoHistory(database["taskHistory"]),
        blobs=DeltaBlobs(MongoBlobs(database["taskBlob"]), MongoChains(database["taskChain"])),
        outbox=MongoOutbox(database["outbox"]),
        listings=MongoListings(database),
        change_index=MongoChangeIndex(database["taskHistory"]),
        unchanged_checks=MongoUnchangedChecks(database["taskHistory"]),
        users=MongoUsers(database["user"]),
        tokens=MongoTokens(database["token"]),
        read_marks=MongoRecordTable(database["readMarks"], ReadMarks),
        heartbeats=MongoHeartbeats(database["heartbeat"]),
        dead_letters=MongoRecordTable(database["deadLetter"], DeadLetter),
        filter_sets=MongoRecordTable(database["filterSet"], FilterSet),
        sites=MongoRecordTable(database["site"], Site),
        manifests=MongoRecordTable(database["manifest"], ApplyManifest),
        restores=MongoRecordTable(database["restore"], RestoreProgress),
        channels=MongoRecordTable(database["channel"], Channel),
        targets=MongoRecordTable(database["targetStatus"], TargetStatus),
        confirmations=MongoRecordTable(database["confirmations"], Confirmations),
        questions=MongoRecordTable(database["modelQuestion"], ModelQuestion),
        model_usage=MongoRecordTable(database["modelUsage"], ModelUsage),
        settings=MongoRecordTable(database["pagebellSettings"], StoredSettings),
        submissions=MongoRecordTable(database["formSubmission"], Submission),
        member_usage=MongoRecordTable(database["memberUsage"], MemberUsage),
        close=database.client.close,
        trouble=stalled_call,
    )
    return with_site_pages(store)

"""Implement the store in one SQLite file."""

from pathlib import Path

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
from pagebell_core.store.ports import Store
from pagebell_core.store.site_pages import with_site_pages
from pagebell_core.store.sqlite.blobs import SqliteBlobs
from pagebell_core.store.sqlite.chains import SqliteChains
from pagebell_core.store.sqlite.change_index import SqliteChangeIndex
from pagebell_core.store.sqlite.database import Database
from pagebell_core.store.sqlite.history import SqliteHistory
from pagebell_core.store.sqlite.listings import SqliteListings
from pagebell_core.store.sqlite.outbox import SqliteOutbox
from pagebell_core.store.sqlite.record_table import SqliteHeartbeats, SqliteRecordTable
from pagebell_core.store.sqlite.schema import prepare
from pagebell_core.store.sqlite.states import SqliteStates
from pagebell_core.store.sqlite.tasks import SqliteTasks
from pagebell_core.store.sqlite.unchanged_checks import SqliteUnchangedChecks
from pagebell_core.store.sqlite.users import SqliteTokens, SqliteUsers
from pagebell_core.task.filter_set import FilterSet


async def open_sqlite(path: Path) -> Store:
    """Open the store, creating the file or bringing its schema up to date."""
    database = Database(path)
    try:
        await database.read(prepare)
    except BaseException:
        await database.close()
        raise
    blobs = DeltaBlobs(SqliteBlobs(database), SqliteChains(database))
    store = Store(
        tasks=SqliteTasks(database),
        states=SqliteStates(database),
        history=SqliteHistory(database, blobs),
        blobs=blobs,
        outbox=SqliteOutbox(database),
        listings=SqliteListings(database),
        change_index=SqliteChangeIndex(database),
        unchanged_checks=SqliteUnchangedChecks(database),
        users=SqliteUsers(database),
        tokens=SqliteTokens(database),
        read_marks=SqliteRecordTable(database, "read_marks", ReadMarks),
        heartbeats=SqliteHeartbeats(database),
        dead_letters=SqliteRecordTable(database, "dead_letter", DeadLetter),
        filter_sets=SqliteRecordTable(database, "filter_set", FilterSet),
        sites=SqliteRecordTable(database, "site", Site),
        manifests=SqliteRecordTable(database, "manifest", ApplyManifest),
        restores=SqliteRecordTable(database, "restore", RestoreProgress),
        channels=SqliteRecordTable(database, "channel", Channel),
        targets=SqliteRecordTable(database, "target_status", TargetStatus),
        confirmations=SqliteRecordTable(database, "confirmations", Confirmations),
        questions=SqliteRecordTable(database, "question", ModelQuestion),
        model_usage=SqliteRecordTable(database, "model_usage", ModelUsage),
        settings=SqliteRecordTable(database, "settings", StoredSettings),
        submissions=SqliteRecordTable(database, "submission", Submission),
        member_usage=SqliteRecordTable(database, "member_usage", MemberUsage),
        close=database.close,
        last_write=database.last_write,
        trouble=database.full_disk,
    )
    return with_site_pages(store)

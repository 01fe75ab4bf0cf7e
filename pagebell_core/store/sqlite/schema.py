"""Create and migrate the tables. A file's schema version is the number of migrations that it has had."""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection, complete_statement

from pagebell_core.errors import PagebellError
from pagebell_core.store.ports import require_known_schema
from pagebell_core.store.sqlite.database import empty_log, transaction, use_write_ahead_log

OLDEST_SQLITE = (3, 33)
"""This release added `UPDATE … FROM`."""
_FULL_VACUUM = 1

_TABLES = """
CREATE TABLE task (
    key TEXT PRIMARY KEY,
    -- Copied when a task is edited. Generated columns would be worked out again at every check.
    owner TEXT,
    twin TEXT,
    words TEXT,
    facets TEXT,
    place TEXT,
    alias TEXT,
    scheduler TEXT NOT NULL,
    leader TEXT,
    next_time INTEGER NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX task_alias ON task (alias) WHERE alias IS NOT NULL;
CREATE INDEX task_twin ON task (twin, owner);
CREATE INDEX task_leader ON task (leader) WHERE leader IS NOT NULL;
CREATE INDEX task_touched ON task (scheduler, next_time);

CREATE TABLE listing (facet TEXT, place TEXT, key TEXT NOT NULL, PRIMARY KEY (facet, place)) WITHOUT ROWID;

CREATE TABLE user (key TEXT PRIMARY KEY, email TEXT, role TEXT, password_hash TEXT, login TEXT UNIQUE);

CREATE TABLE token (
    hash TEXT PRIMARY KEY, user_key TEXT NOT NULL, kind TEXT NOT NULL, expires_at INTEGER, body TEXT NOT NULL
);
CREATE INDEX token_user ON token (user_key);
CREATE INDEX token_expiry ON token (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE state (
    key TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    planner TEXT NOT NULL,
    due_at INTEGER,
    wake_at INTEGER,
    lane TEXT,
    ready_at INTEGER,
    facets TEXT,
    place TEXT,
    body TEXT NOT NULL
);
CREATE INDEX state_due ON state (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX state_wake ON state (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX state_lane ON state (lane, ready_at) WHERE lane IS NOT NULL;

CREATE TABLE history (
    task_key TEXT NOT NULL,
    begin_time INTEGER NOT NULL,
    finish_time INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    lag INTEGER NOT NULL,
    id TEXT,
    owner TEXT,
    place TEXT,
    hashes TEXT,
    body TEXT NOT NULL,
    UNIQUE (task_key, begin_time)
);
CREATE INDEX history_finished ON history (verdict, finish_time);
CREATE INDEX history_notable ON history (task_key, verdict, begin_time) WHERE verdict != 'unchanged';
CREATE INDEX history_change ON history (place) WHERE place IS NOT NULL;
CREATE INDEX history_own_change ON history (owner, place) WHERE owner IS NOT NULL;

CREATE TABLE blob (
    task_key TEXT NOT NULL,
    hash TEXT NOT NULL,
    put_at INTEGER NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (task_key, hash)
);

CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    task_key TEXT NOT NULL,
    target TEXT NOT NULL,
    thread TEXT NOT NULL,
    position INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'waiting',
    attempts INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER NOT NULL DEFAULT 0,
    claimed INTEGER NOT NULL DEFAULT 0,
    last_error TEXT,
    bundled INTEGER NOT NULL,
    version INTEGER NOT NULL DEFAULT 0,
    owner TEXT,
    place TEXT,
    alert TEXT NOT NULL
);
CREATE INDEX outbox_due ON outbox (status, due_at, target);
CREATE INDEX outbox_thread ON outbox (thread, position) WHERE status = 'waiting';
CREATE INDEX outbox_task ON outbox (task_key, position);
CREATE INDEX outbox_listed ON outbox (status, place);
CREATE INDEX outbox_task_listed ON outbox (task_key, status, place);
CREATE INDEX outbox_own_listed ON outbox (owner, status, place) WHERE owner IS NOT NULL;

CREATE TABLE heartbeat (id TEXT PRIMARY KEY, body TEXT NOT NULL);
"""
_RECORD_TABLE = """
CREATE TABLE {0} (id TEXT PRIMARY KEY, version INTEGER NOT NULL, rank INTEGER NOT NULL, body BLOB NOT NULL);
CREATE INDEX {0}_rank ON {0} (rank, id);
"""
_LIST = "INSERT OR IGNORE INTO listing SELECT value, new.place, new.key FROM json_each(new.facets);"
_UNLIST = (
    "DELETE FROM listing WHERE facet IN (SELECT value FROM json_each(old.facets)) AND place = old.place;"
)
_LISTED = f"""
CREATE TRIGGER {{0}}_listed AFTER INSERT ON {{0}} BEGIN {_LIST} END;
CREATE TRIGGER {{0}}_unlisted AFTER DELETE ON {{0}} BEGIN {_UNLIST} END;
CREATE TRIGGER {{0}}_relisted AFTER UPDATE OF facets, place ON {{0}}
WHEN old.facets IS NOT new.facets OR old.place IS NOT new.place BEGIN {_UNLIST} {_LIST} END;
"""
_FIRST = "".join(
    [
        _TABLES,
        *map(
            _RECORD_TABLE.format, ("dead_letter", "filter_set", "site", "read_marks", "manifest", "restore")
        ),
        *map(_LISTED.format, ("task", "state")),
    ]
)

_SECOND_RECORD_TABLES = (
    "member_usage",
    "submission",
    "settings",
    "model_usage",
    "question",
    "confirmations",
    "target_status",
    "channel",
)
_SECOND_TABLES = """
CREATE INDEX outbox_target ON outbox (target, status, place);

ALTER TABLE history ADD COLUMN text_in_blob INTEGER;
ALTER TABLE history ADD COLUMN html BLOB;

CREATE TABLE chain (
    task_key TEXT NOT NULL,
    id TEXT NOT NULL,
    version INTEGER NOT NULL,
    hashes TEXT NOT NULL,
    frames BLOB NOT NULL,
    UNIQUE (task_key, id)
);
CREATE TABLE chain_member (
    task_key TEXT, hash TEXT, chain TEXT, PRIMARY KEY (task_key, hash, chain)
) WITHOUT ROWID;
CREATE TRIGGER chain_added AFTER INSERT ON chain BEGIN
    INSERT OR IGNORE INTO chain_member SELECT new.task_key, value, new.id FROM json_each(new.hashes);
END;
CREATE TRIGGER chain_changed AFTER UPDATE ON chain WHEN old.hashes != new.hashes BEGIN
    DELETE FROM chain_member WHERE task_key = old.task_key AND chain = old.id
    AND hash IN (SELECT value FROM json_each(old.hashes) EXCEPT SELECT value FROM json_each(new.hashes));
    INSERT OR IGNORE INTO chain_member SELECT new.task_key, value, new.id FROM json_each(new.hashes);
END;
CREATE TRIGGER chain_deleted AFTER DELETE ON chain BEGIN
    DELETE FROM chain_member WHERE task_key = old.task_key AND chain = old.id;
END;
"""
_TERMS = "{0}.number / 512 * 16777216 + sum(value) OVER (ORDER BY key)"
"""The stored terms of an entry. The module `change_index` explains them."""
_INDEX_TERMS = f"""INSERT INTO change_term
    SELECT {_TERMS.format("new")}, char(new.number % 512 + 1) FROM json_each(new.terms) WHERE true
    ON CONFLICT (term) DO UPDATE SET entries = entries || excluded.entries;"""
_UNINDEX_TERMS = f"""UPDATE change_term SET entries = replace(entries, char(old.number % 512 + 1), '')
    WHERE term IN (SELECT {_TERMS.format("old")} FROM json_each(old.terms));
    DELETE FROM change_term WHERE entries = '';"""
_CHANGE_INDEX = f"""
CREATE TABLE change_entry (
    number INTEGER PRIMARY KEY,
    task_key TEXT NOT NULL,
    begin_time INTEGER NOT NULL,
    time INTEGER NOT NULL,
    terms TEXT,
    UNIQUE (task_key, begin_time)
);
CREATE INDEX change_time ON change_entry (time);
CREATE INDEX change_waiting ON change_entry (number, time) WHERE terms IS NULL;
CREATE TABLE change_term (term INTEGER PRIMARY KEY, entries TEXT NOT NULL);
CREATE INDEX change_term_unused ON change_term (entries) WHERE entries = '';
CREATE TRIGGER change_unindexed AFTER DELETE ON change_entry BEGIN {_UNINDEX_TERMS} END;
CREATE TRIGGER change_indexed AFTER UPDATE ON change_entry BEGIN {_UNINDEX_TERMS} {_INDEX_TERMS} END;
CREATE TRIGGER change_added AFTER INSERT ON history WHEN new.verdict = 'changed' BEGIN
    INSERT INTO change_entry (task_key, begin_time, time)
    VALUES (new.task_key, new.begin_time, new.finish_time);
END;
CREATE TRIGGER change_deleted AFTER DELETE ON history WHEN old.verdict = 'changed' BEGIN
    DELETE FROM change_entry WHERE task_key = old.task_key AND begin_time = old.begin_time;
END;
INSERT INTO change_entry (task_key, begin_time, time)
SELECT task_key, begin_time, finish_time FROM history WHERE verdict = 'changed';
"""
_SECOND = "".join([_SECOND_TABLES, _CHANGE_INDEX, *map(_RECORD_TABLE.format, _SECOND_RECORD_TABLES)])

MIGRATIONS = (_FIRST, _SECOND)


def prepare(connection: Connection) -> None:
    """Make the file ready for use. One that is refused has not been written to."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE or not _has_json(connection):
        raise PagebellError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Pagebell needs 3.33 or later with its "
            "JSON functions; use a newer Python, or MongoDB as the store"
        )
    require_known_schema(found := _version(connection), len(MIGRATIONS))
    if not found:
        with suppress(sqlite3.OperationalError):  # Another process may be creating the file too.
            connection.execute("PRAGMA auto_vacuum = FULL")
    use_write_ahead_log(connection)
    migrate(connection)
    _use_auto_vacuum(connection)


def _use_auto_vacuum(connection: Connection) -> None:
    """Have each commit give free pages back. A file without that mode must be rewritten once to get it."""
    if connection.execute("PRAGMA auto_vacuum").fetchone()[0] == _FULL_VACUUM:
        return
    path = Path(connection.execute("PRAGMA database_list").fetchall()[0][2])
    # The store works without it, so after a failure the next process to open it just tries again.
    with suppress(sqlite3.DatabaseError, OSError):
        has_room = shutil.disk_usage(path).free > 3 * path.stat().st_size
        # Rewriting a damaged file could drop what a salvage would still find.
        if has_room and connection.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]:
            # The temporary copy is as large and as private as the store, so it goes beside it.
            folder = str(path.parent).replace("'", "''")
            connection.executescript(
                f"""PRAGMA temp_store = FILE; PRAGMA temp_store_directory = '{folder}';
                    PRAGMA auto_vacuum = FULL; VACUUM"""
            )
            empty_log(connection)
    connection.executescript("PRAGMA temp_store = MEMORY; PRAGMA temp_store_directory = ''")


def _has_json(connection: Connection) -> bool:
    """Tell whether SQLite has its JSON functions, which were optional before 3.38."""
    query = "SELECT 1 FROM pragma_function_list WHERE name = 'json_set'"
    return connection.execute(query).fetchone() is not None


def migrate(connection: Connection, migrations: Sequence[str] = MIGRATIONS) -> None:
    """Apply the missing migrations: all of them or none."""
    if _version(connection) == len(migrations):
        return
    with transaction(connection):
        found = _version(connection)  # Again, because another process may have held the lock.
        require_known_schema(found, len(migrations))
        for migration in migrations[found:]:
            for statement in _statements(migration):
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(migrations)}")


def _statements(script: str) -> Iterator[str]:
    """Split a script into statements, because `executescript` would commit the transaction.

    A semicolon may also be part of a text or a trigger.
    """
    statement = ""
    for piece in script.split(";"):
        statement += f"{piece};"
        if complete_statement(statement):
            yield statement
            statement = ""
    yield statement


def _version(connection: Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])

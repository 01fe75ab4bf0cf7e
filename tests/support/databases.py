"""MongoDB databases for tests. Building the indexes takes longer than most tests, so one is reused."""

import asyncio
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

from pymongo import MongoClient

from pagebell_core.store.mongo import open_mongo


class MongoDatabases:
    """Lends the databases of one pytest worker, by their URLs."""

    def __init__(self, server_url):
        self._server_url = server_url
        self._client = MongoClient(server_url, serverSelectionTimeoutMS=5000)
        self._reused = self._new_database()
        self._schema = None
        self._documents = {}

    @contextmanager
    def new(self):
        """Lend a database that does not exist yet, and drop it afterwards."""
        database = self._new_database()
        try:
            yield self._url(database)
        finally:
            self._client.drop_database(database)

    @contextmanager
    def migrated(self):
        """Lend a database that holds just what opening a new store leaves in it."""
        if not self._reset():
            self._rebuild()
        yield self._url(self._reused)

    def close(self):
        self._client.drop_database(self._reused)
        self._client.close()

    def _reset(self):
        """Undo the last test's writes. Return False if it changed an index, an option or the profiler."""
        if self._schema is None or self._reused.command("profile", -1)["was"]:
            return False
        schema = self._read_schema()
        for name in schema.keys() - self._schema.keys():
            self._reused.drop_collection(name)
        if any(schema.get(name) != expected for name, expected in self._schema.items()):
            return False
        for name, documents in self._documents.items():
            self._reused[name].delete_many({})
            # A query plan that suited one test's documents must not be used for the next test's.
            self._reused.command("planCacheClear", name)
            if documents:
                self._reused[name].insert_many(documents)
        return True

    def _rebuild(self):
        self._client.drop_database(self._reused)
        self._reused = self._new_database()
        run_in_thread(_migrate(self._url(self._reused)))
        self._schema = self._read_schema()
        self._documents = {name: list(self._reused[name].find()) for name in self._schema}

    def _read_schema(self):
        return {
            each["name"]: (each["options"], self._reused[each["name"]].index_information())
            for each in self._reused.list_collections()
        }

    def _new_database(self):
        return self._client[f"test_{secrets.token_hex(6)}"]

    def _url(self, database):
        return urlsplit(self._server_url)._replace(path=f"/{database.name}").geturl()


def run_in_thread(coroutine):
    """Run a coroutine from a plain fixture, whether or not this thread has an event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


async def _migrate(url):
    await (await open_mongo(url)).close()

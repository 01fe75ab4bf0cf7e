"""Read changedetection.io's data folder: its general settings, its tags and its watches."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec import Struct, field

from pagebell.importers.monitors.options import MonitorOptions, parse_options
from pagebell.importers.source import Folder, ImportSource
from pagebell_core.errors import InvalidInputError

NEW_SETTINGS = "changedetection.json"
OLD_SETTINGS = "url-watches.json"


def find_settings(folder: Folder) -> str | None:
    """Find the settings file. The new one wins, because a stale old one may remain beside it."""
    return folder.find(NEW_SETTINGS) or folder.find(OLD_SETTINGS)


class Datastore(Struct, dict=True):
    """The files of one installation. Reading raises InvalidInputError."""

    main: MonitorOptions
    folder: Folder | None
    """None for a settings file that came alone."""
    root: str = ""
    _tags: dict[str, MonitorOptions] = field(default_factory=dict)

    @cached_property
    def settings(self) -> MonitorOptions:
        return self.main.section("settings")

    @cached_property
    def application(self) -> MonitorOptions:
        return self.settings.section("application")

    @cached_property
    def requests(self) -> MonitorOptions:
        return self.settings.section("requests")

    def __contains__(self, name: str) -> bool:
        return self.folder is not None and self.root + name in self.folder

    def text(self, name: str) -> str:
        """Return a file's text, which is empty if there is no such file."""
        return self.folder.text(self.root + name) if self.folder is not None and name in self else ""

    def options(self, name: str) -> MonitorOptions:
        """Return the settings in a JSON file, which are empty if there is no such file."""
        return parse_options(self.text(name), name) if name in self else MonitorOptions(None, name)

    def watch_ids(self) -> list[str]:
        return list(dict.fromkeys([*self._listed.values, *self._folders_with("watch.json")]))

    def watch(self, uuid: str) -> MonitorOptions:
        name = f"{uuid}/watch.json"
        return self.options(name) if name in self else MonitorOptions(self._listed.raw(uuid), "the watch")

    @cached_property
    def tag_ids(self) -> list[str]:
        return list(dict.fromkeys([*self._listed_tags.values, *self._folders_with("tag.json")]))

    def tag(self, uuid: str) -> MonitorOptions:
        if uuid not in self._tags:
            name = f"{uuid}/tag.json"
            self._tags[uuid] = self.options(name) if name in self else self._listed_tags.section(uuid)
        return self._tags[uuid]

    @cached_property
    def _listed(self) -> MonitorOptions:
        return self.main.section("watching")

    @cached_property
    def _listed_tags(self) -> MonitorOptions:
        return self.application.section("tags")

    def _folders_with(self, base_name: str) -> Iterator[str]:
        for name in self.folder.names if self.folder is not None else ():
            uuid, _, rest = name.removeprefix(self.root).partition("/")
            if name.startswith(self.root) and rest == base_name:
                yield uuid


def open_datastore(source: ImportSource) -> Datastore:
    if source.folder is None:
        main = parse_options(source.text, "the file")
        if "watching" not in main.values:
            raise InvalidInputError("it holds only the settings; import the whole folder, or a backup zip")
        return Datastore(main, None)
    name = find_settings(source.folder) or NEW_SETTINGS
    main = parse_options(source.folder.text(name), name)
    return Datastore(main, source.folder, name[: name.rfind("/") + 1])


TEXT, PRICE = "text_json_diff", "restock_diff"


class WatchSettings:
    """One watch, with the tags and the general settings that apply to it."""

    def __init__(self, datastore: Datastore, uuid: str) -> None:
        """Read the watch. Raises InvalidInputError, also where one of its tags cannot be read."""
        self.datastore = datastore
        self.uuid = uuid
        self.own = datastore.watch(uuid)
        self.general = datastore.application
        address = self.own.text("url").strip()
        self.is_source = address.lower().startswith("source:")
        self.url = address[len("source:") :] if self.is_source else address
        self.processor = self.own.text("processor") or TEXT
        uuids = dict.fromkeys([*self.own.texts("tags"), *_tags_by_address(datastore, address)])
        self.tags = [tag for uuid in uuids if (tag := datastore.tag(uuid)).values]

    def merged(self, key: str) -> list[str]:
        """Join the watch's own list with those of its tags and with the general one."""
        texts = [text for options in (self.own, *self.tags) for text in options.texts(key)]
        return list(dict.fromkeys(texts + self.general.texts(f"global_{key}")))

    def notification_source(self, key: str) -> MonitorOptions:
        """Return the first of the watch, its unmuted tags and the general settings that sets the key."""
        unmuted = [self.own, *(tag for tag in self.tags if not tag.flag("notification_muted"))]
        return next((options for options in unmuted if options.is_set(key)), self.general)

    @property
    def tag_names(self) -> list[str]:
        """The names of the watch's tags. Old versions keep them as one text with commas."""
        names = [tag.text("title") for tag in self.tags]
        old = self.own.text("tag").split(",")
        return names if "tags" in self.own.values and self.own.is_set("tags") else [*old, *names]

    @property
    def backend(self) -> str:
        if self.url.lower().endswith(".pdf"):
            return "html_requests"
        own = self.own.text("fetch_backend")
        return own if own not in ("", "system") else self.general.text("fetch_backend") or "html_requests"

    @property
    def uses_browser(self) -> bool:
        return self.backend != "html_requests"


def _tags_by_address(datastore: Datastore, address: str) -> Iterator[str]:
    for uuid in datastore.tag_ids:
        with suppress(InvalidInputError):  # The report names a broken tag once.
            pattern = datastore.tag(uuid).text("url_match_pattern").strip().lower()
            is_glob = not set("*?[").isdisjoint(pattern)
            if pattern and (fnmatchcase(address.lower(), pattern) if is_glob else pattern in address.lower()):
                yield uuid


def is_template(text: str) -> bool:
    """Tell whether text holds Jinja, which changedetection.io fills in nearly everywhere."""
    return "{{" in text or "{%" in text

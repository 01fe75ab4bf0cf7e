"""Read changedetection.io's data folder: its general settings, its tags and its watches."""

from collections.abc import Callable, Iterator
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

    @cached_property
    def proxies(self) -> dict[str, str]:
        """The addresses of the proxies, by name. The first one is the default."""
        listed = self.options("proxies.json")
        proxies = {name: listed.section(name).text("url") for name in listed.values}
        for extra in self.requests.sections("extra_proxies", "an entry of extra_proxies"):
            if extra.is_set("proxy_name") and extra.is_set("proxy_url"):
                proxies["ui-0" + extra.text("proxy_name")] = extra.text("proxy_url")
        return proxies

    @cached_property
    def lacks_proxies(self) -> bool:
        """Whether some setting shows that there was a `proxies.json`, which backups leave out."""
        named = {self.requests.text("proxy")}
        for read, uuids in ((self.watch, self.watch_ids()), (self.tag, self.tag_ids)):
            for uuid in uuids:
                with suppress(InvalidInputError):  # The report names each broken file elsewhere.
                    named.add(read(uuid).text("proxy"))
        # "No proxy" is on offer only beside a proxy, and a name with `ui-` was typed into the settings.
        unknown = {name for name in named if name and not name.startswith("ui-")}
        return "proxies.json" not in self and bool(unknown - {"no-proxy" if self.proxies else ""})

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
_MODES_SCHEMA = 36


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
        self.conflicts: list[str] = []
        """The settings that `deciding_tag` has found several tags to decide differently."""

    def merged(self, key: str) -> list[str]:
        """Join the watch's own list with those of its tags and with the general one."""
        texts = [text for options in (self.own, *self.tags) for text in options.texts(key)]
        return list(dict.fromkeys(texts + self.general.texts(f"global_{key}")))

    def tags_in_mode(self, setting: str, *modes: str) -> list[MonitorOptions]:
        """Return the tags whose setting is used in one of these ways, such as `replace` or `fallback`."""
        # Before tags had modes, only their notifications counted.
        is_old = setting == "notification" and self.general.number("schema_version") < _MODES_SCHEMA
        return [t for t in self.tags if (t.text(f"{setting}_group_mode") or "fallback" * is_old) in modes]

    def deciding_tag(
        self, setting: str, value_of: Callable[[MonitorOptions], object], has_own: bool
    ) -> MonitorOptions | None:
        """Return the tag whose setting replaces the watch's, or stands in for one that the watch lacks."""
        for mode in ("replace",) if has_own else ("replace", "fallback"):
            if tags := [tag for tag in self.tags_in_mode(setting, mode) if value_of(tag)]:
                self.conflicts += [setting] * any(value_of(tag) != value_of(tags[0]) for tag in tags)
                return tags[0]
        return None

    @property
    def tag_names(self) -> list[str]:
        """The names of the watch's tags. Old versions keep them as one text with commas."""
        names = [tag.text("title") for tag in self.tags]
        old = self.own.text("tag").split(",")
        return names if "tags" in self.own.values and self.own.is_set("tags") else [*old, *names]

    @cached_property
    def backend(self) -> str:
        if self.url.lower().endswith(".pdf"):
            return "html_requests"
        tag = self.deciding_tag("fetch_backend", _backend_of, bool(_backend_of(self.own)))
        return _backend_of(tag or self.own) or self.general.text("fetch_backend") or "html_requests"

    @property
    def uses_browser(self) -> bool:
        return self.backend != "html_requests"


def _backend_of(options: MonitorOptions) -> str:
    return "" if (backend := options.text("fetch_backend")) == "system" else backend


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

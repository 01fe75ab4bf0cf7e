"""One watch, with the tags and the general settings that apply to it."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from pagebell.importers.monitors.changedetection.datastore import Datastore
from pagebell.importers.monitors.options import MonitorOptions
from pagebell_core.errors import InvalidInputError

TEXT, PRICE = "text_json_diff", "restock_diff"


class Watch:
    def __init__(self, datastore: Datastore, uuid: str) -> None:
        """Raises InvalidInputError, also where one of its tags cannot be read."""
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
        """Lists add up: the watch's own, its tags', and the general one where there is such."""
        texts = [text for options in (self.own, *self.tags) for text in options.texts(key)]
        return list(dict.fromkeys(texts + self.general.texts(f"global_{key}")))

    def deciding(self, key: str) -> MonitorOptions:
        """For notifications the first that has a value wins, and a muted tag has no say."""
        heard = [self.own, *(tag for tag in self.tags if not tag.flag("notification_muted"))]
        return next((options for options in heard if options.is_set(key)), self.general)

    @property
    def tag_names(self) -> list[str]:
        """Before tags had settings, they were one text with commas."""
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
    """changedetection.io fills in Jinja nearly everywhere, mostly for today's date."""
    return "{{" in text or "{%" in text

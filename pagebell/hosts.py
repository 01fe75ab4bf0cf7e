"""The names that a process answers to. Any other may belong to a site that points itself here."""

import re

from pagebell_core.settings import Settings, is_loopback

_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::[0-9]{1,5})?")
_IPV4 = re.compile(r"[0-9]+(\.[0-9]+){3}")


def is_own_host(host: str, settings: Settings) -> bool:
    if not (parts := _HOST.fullmatch(host.lower())):
        return False
    name = parts["v6"] or parts["name"]
    if is_loopback(name) or name == settings.url_host:
        return True
    if is_loopback(settings.listen_host):
        return False
    # It cannot know its names unless it is told, and here a login keeps a stranger's page out.
    return settings.url is None or ":" in name or bool(_IPV4.fullmatch(name))

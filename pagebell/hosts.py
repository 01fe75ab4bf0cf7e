"""Decide which host names a process answers to. Any other may belong to a site that rebinds its name."""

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
    # Without PAGEBELL_URL the process cannot know its names, but beyond loopback a login is required.
    return settings.url is None or ":" in name or bool(_IPV4.fullmatch(name))

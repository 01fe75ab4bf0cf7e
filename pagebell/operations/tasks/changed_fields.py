"""Find the fields that a write changes. Only those must suit the writer's rights and this machine."""

import asyncio
from collections.abc import Callable, Iterator

from notifier.providers.registry import require_provider
from pagebell_core.errors import blaming
from pagebell_core.task.documents import Fields
from pagebell_core.task.model import WatchTask
from pagebell_core.task.target import EMAIL, WEBHOOK, Target


def changed_fields(new: Fields, old: Fields) -> Fields:
    return {name: value for name, value in new.items() if name not in old or differ(old[name], value)}


def differ(old: object, new: object) -> bool:
    """Compare two values deeply. Unlike `!=`, this tells true from 1."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() != new.keys() or any(differ(old[name], new[name]) for name in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) != len(new) or any(map(differ, old, new))
    return old != new or isinstance(old, bool) != isinstance(new, bool)


def written_targets(task: WatchTask, written: Fields) -> Iterator[tuple[str, Target]]:
    """Yield each target that the write sets, with the name of its field."""
    for target in task.notify if "notify" in written else ():
        yield "notify", target
    if "extra" in written and (named := task.extra.target()):
        yield "extra.alertTarget" if task.extra.alert_target else "extra.alertProvider", named


async def require_providers(
    task: WatchTask, written: Fields, require: Callable[[Target], None] = require_provider
) -> None:
    """Refuse a written target that no provider takes. A missing plugin blocks no other edit."""
    for field, target in written_targets(task, written):
        with blaming(field):
            if target.provider in (EMAIL, WEBHOOK):
                require(target)
            else:  # Loading Apprise would hold up the checks.
                await asyncio.to_thread(require, target)

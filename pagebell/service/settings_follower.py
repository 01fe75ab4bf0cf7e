"""Keep a service's settings up to date with the store, and have its roles act on a change."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from pagebell.operations.context import Context
from pagebell.operations.settings.effects import replan_tasks, retry_mails
from pagebell_core.records.heartbeat import Role
from pagebell_core.runtime.role_loop import QUIET_POLLS, RoleLoop, next_poll
from pagebell_core.store.settings_loading import refresh_settings
from pagebell_core.waiting import finish_or_cancel

_EFFECTS = {"notifier": ("mail", retry_mails), "scheduler": ("timezone", replan_tasks)}
"""The section that a role must act on, and how."""


class SettingsFollower:
    def __init__(self, context: Context, roles: Collection[Role]) -> None:
        self._context = context
        self._effects = dict(_EFFECTS[role] for role in roles if role in _EFFECTS)
        self._acted_on = {name: context.settings.section(name) for name in self._effects}

    @asynccontextmanager
    async def running(self, process_loop: RoleLoop) -> AsyncIterator[None]:
        following = asyncio.create_task(self._run(process_loop))
        try:
            yield
        finally:
            await finish_or_cancel([following], seconds=0)

    async def _run(self, process_loop: RoleLoop) -> None:
        while not process_loop.stopped:
            await process_loop.pause(next_poll(QUIET_POLLS))
            await process_loop.retry_until_done(self.poll)

    async def poll(self) -> None:
        """Act on a change one poll after reading it, when what was done under the old values is stored."""
        settings = self._context.settings
        for name, effect in self._effects.items():
            if (present := settings.section(name)) != self._acted_on[name]:
                await effect(self._context)
                self._acted_on[name] = present
        await refresh_settings(self._context.store, settings)

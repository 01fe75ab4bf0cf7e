"""Count the checks and the mails of each member by the hour, across all processes."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pagebell_core.clock import HOUR
from pagebell_core.records.member_usage import MemberUsage
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store


def hour_of(time: int) -> int:
    return time - time % HOUR


def next_hour(time: int) -> int:
    return hour_of(time) + HOUR


class HourlyQuota(Struct, frozen=True):
    store: Store
    name: Literal["checks", "mails"]
    limit: int

    @property
    def notice(self) -> str:
        return f"{self._reached}, so further {self.name} wait for the next hour"

    @property
    def refusal(self) -> str:
        return f"{self._reached}; try again in the next hour, or ask an admin to raise it"

    @property
    def _reached(self) -> str:
        return f"a member's quota of {self.name} is {self.limit:,} an hour and has been reached"

    async def used(self, members: Collection[str], time: int) -> dict[str, int]:
        """Return each member's count in the hour of this time."""
        ids = {self._id(member, time): member for member in members}
        found = await self.store.member_usage.load(ids) if ids else {}
        counts = {ids[each.id]: each.used for each in found.values() if each.hour == hour_of(time)}
        return dict.fromkeys(members, 0) | counts

    async def exhausted(self, members: Collection[str], time: int) -> set[str]:
        return {member for member, used in (await self.used(members, time)).items() if used >= self.limit}

    async def take(self, member: str, time: int, wanted: int = 1) -> int:
        """Count as many of `wanted` as the quota has left, and return how many. A negative one gives back."""
        table, name, hour = self.store.member_usage, self._id(member, time), hour_of(time)
        while True:
            usage = (await table.load([name])).get(name) or MemberUsage(id=name)
            used = usage.used if usage.hour == hour else 0
            granted = max(min(wanted, max(self.limit - used, 0)), -used)
            if not granted or await table.save([replace(usage, hour=hour, used=used + granted)], False):
                return granted

    def _id(self, member: str, time: int) -> str:
        # Checks are counted ahead of their time, so two hours can be open at once.
        return f"{self.name}:{time // HOUR % 2}:{member}"


def check_quota(store: Store, settings: Settings) -> HourlyQuota:
    return HourlyQuota(store, "checks", settings.member_checks)


def mail_quota(store: Store, settings: Settings) -> HourlyQuota:
    return HourlyQuota(store, "mails", settings.member_mails)


async def quota_notices(
    store: Store, settings: Settings, members: Collection[str], now: int
) -> dict[str, list[str]]:
    """Return for each member a sentence about every hourly quota that is reached."""
    notices: dict[str, list[str]] = {member: [] for member in members}
    for quota in (check_quota(store, settings), mail_quota(store, settings)):
        for member in await quota.exhausted(members, now):
            notices[member].append(quota.notice)
    return notices

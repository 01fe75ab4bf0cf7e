"""The logins that a worker remembers: in memory only, and each for one task."""

from collections import OrderedDict

from msgspec import Struct
from playwright.async_api import StorageState

from pagebell_core.clock import HOUR, MINUTE

MAX_SESSIONS = 500
MAX_STATE_LENGTH = 128 * 1024
FIRST_PAUSE = MINUTE
LONGEST_PAUSE = 6 * HOUR


class LoginSession(Struct):
    login: str
    """A fingerprint of the login with its secrets, so that a corrected password is tried at once."""
    state: StorageState | None = None
    tries: int = 0
    """Since the last one that worked."""
    next_try: int = 0

    __repr__ = object.__repr__  # The fields may hold secrets.

    def note_try(self, now: int) -> None:
        """Before the try, so that it counts however it ends: sites lock an account after a few."""
        self.next_try = now + min(FIRST_PAUSE << min(self.tries, 16), LONGEST_PAUSE)
        self.tries += 1
        self.state = None

    def note_success(self) -> None:
        self.tries = self.next_try = 0

    def keep(self, state: StorageState) -> None:
        """The cookies and local storage; of a site that stores a lot, the cookies alone."""
        candidates: list[StorageState] = [state, {"cookies": state["cookies"], "origins": []}]
        self.state = next((each for each in candidates if len(repr(each)) <= MAX_STATE_LENGTH), None)


class LoginSessionCache:
    def __init__(self) -> None:
        self._by_task: OrderedDict[str, LoginSession] = OrderedDict()

    def of(self, task_key: str, login: str) -> LoginSession:
        session = self._by_task.pop(task_key, None)
        if session is None or session.login != login:
            session = LoginSession(login)
        self._by_task[task_key] = session
        if len(self._by_task) > MAX_SESSIONS:
            self._by_task.popitem(last=False)
        return session

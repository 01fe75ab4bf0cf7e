"""Argon2 hashes of passwords, made one at a time and away from the event loop."""

import asyncio
import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from pagebell_core.errors import InvalidInputError

MIN_LENGTH = 10
MAX_LENGTH = 1000

# Above 32 MiB, the C library gives the memory back to the system after each hash.
_HASHER = PasswordHasher(time_cost=2, memory_cost=46 * 1024, parallelism=1)
_THREAD = ThreadPoolExecutor(1, "argon2")


async def hash_password(password: str) -> str:
    """Hash a password. Raises InvalidInputError if it is too easy to guess."""
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        raise InvalidInputError(f"a password needs {MIN_LENGTH} to {MAX_LENGTH} characters", "password")
    if len(set(password)) < 4:
        raise InvalidInputError("a password needs at least 4 different characters", "password")
    return await asyncio.get_running_loop().run_in_executor(_THREAD, _HASHER.hash, _normalized(password))


async def password_matches(password: str, stored: str | None) -> bool:
    """Check a password. It takes as long without a stored hash, so timing reveals no account."""
    return await asyncio.get_running_loop().run_in_executor(_THREAD, _matches, password, stored)


def _matches(password: str, stored: str | None) -> bool:
    decoy = _decoy()
    try:
        return _HASHER.verify(stored or decoy, _normalized(password[: MAX_LENGTH + 1]))
    except (VerificationError, InvalidHashError, UnicodeError):
        return False


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())


def _normalized(password: str) -> bytes:
    """Normalise a password, because keyboards compose accented letters in different ways."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")

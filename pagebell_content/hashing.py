"""Hashes of content, and short fingerprints of values."""

import hashlib


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(*parts: object) -> str:
    """A short fingerprint of plain values. Which characters `repr` escapes depends on Python's version."""
    return sha256(ascii(parts).encode())[:16]

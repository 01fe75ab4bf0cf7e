"""Hashes of content, and short fingerprints of values."""

import hashlib


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(*parts: object) -> str:
    """Return a short hash of plain values. It uses `ascii`, since `repr` differs between Pythons."""
    return sha256(ascii(parts).encode())[:16]


LINE_HASH_LENGTH = 12


def line_hash(line: str) -> str:
    return sha256(line.encode())[:LINE_HASH_LENGTH]

"""Selector repair: finds in a redesigned page what a selector matched in the last good one. No I/O."""

from pagebell_content.repair.proposal import propose

__all__ = ["propose"]

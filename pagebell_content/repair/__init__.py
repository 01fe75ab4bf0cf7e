"""Repair a selector by finding in a redesigned page what it matched in the last good one. No I/O."""

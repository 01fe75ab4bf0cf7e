"""Summarise a change in the terms of what changed: a price, items of a list, or paths in JSON."""

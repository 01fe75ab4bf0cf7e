"""Choosing what to watch by pointing at a copy of the page. Nothing here does I/O."""

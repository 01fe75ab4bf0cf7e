"""Fetch a page and show the text that a task would watch, without storing anything."""

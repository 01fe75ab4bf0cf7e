"""Fetching a page to look at it. Nothing is stored."""

"""Fetch pages with plain HTTP requests."""

"""Storing what the importers have read."""

"""Stored pages, run again through `extract` and `decide`. Nothing here writes to the store."""

"""Readers of the files that other web-change monitors write."""

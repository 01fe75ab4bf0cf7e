"""Readers that turn a file into task documents."""

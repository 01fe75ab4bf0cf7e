"""Pagebell from a Python program."""

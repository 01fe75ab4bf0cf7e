"""Manage users, their passwords and their tokens."""

"""A running process: its roles, its port and its life."""

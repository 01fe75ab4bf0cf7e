"""Tasks and history as files."""

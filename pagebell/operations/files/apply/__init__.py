"""Make the store match a file of tasks."""

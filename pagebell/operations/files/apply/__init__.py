"""Making the store match a file of tasks."""

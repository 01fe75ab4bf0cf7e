"""Store the tasks that the importers have read."""

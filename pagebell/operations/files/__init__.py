"""Import, export and apply tasks, and write and restore archives."""

"""Find, list, add, edit and remove tasks."""

"""The whole store in one file: the backup, and the way from one store to another."""

"""What `scripts/start`, `scripts/test` and `scripts/services` are made of. None of it is distributed."""

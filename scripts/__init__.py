"""The code behind `scripts/start`, `scripts/test` and `scripts/services`. None of it is distributed."""

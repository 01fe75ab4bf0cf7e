"""Run a service process: its roles, its HTTP port, its start and its shutdown."""

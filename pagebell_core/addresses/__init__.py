"""Decide which addresses a check or an alert may connect to. `docs/security.md` states the policy."""

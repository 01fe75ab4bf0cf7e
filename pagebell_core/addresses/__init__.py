"""The address policy: which addresses a check or an alert may connect to. `docs/security.md` states it."""

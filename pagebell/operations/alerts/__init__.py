"""List alerts and dead letters, retry them, and send sample alerts."""

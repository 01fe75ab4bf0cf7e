"""The outbox: alerts are claimed, rendered and handed to providers."""

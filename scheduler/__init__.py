"""The scheduler: it plans and publishes checks, recovers lost ones, and removes old history."""

"""What every role shares: tasks, records, settings, and the store and bus ports with their adapters."""

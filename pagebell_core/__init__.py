"""What every role shares: models, settings, text extraction, and the store and bus ports."""

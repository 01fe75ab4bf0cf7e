"""Task documents: their fields, their validation, and the definition that a check carries."""

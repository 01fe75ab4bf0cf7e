"""Compare two texts, and choose the part of the difference that a person reads."""

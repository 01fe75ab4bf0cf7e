"""Typed records. Times are epoch milliseconds and durations are milliseconds."""

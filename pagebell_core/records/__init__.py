"""The records that are stored or sent. Times are epoch milliseconds, and durations are milliseconds."""

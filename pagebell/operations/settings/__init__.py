"""Show, change and test the settings that are kept in the store."""

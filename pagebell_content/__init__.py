"""Pure functions on pages and texts. Nothing here knows a store, a bus, settings or the clock."""

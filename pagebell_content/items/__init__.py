"""Read a list from a page, as one line for each item."""

"""Read an HTML page as a tree of elements, and write CSS selectors for them."""

"""From a page to its text, and from two texts to their difference."""

"""Find what keeps changing on a page without meaning, and propose filters that hide it. No I/O."""

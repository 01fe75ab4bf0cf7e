"""What keeps changing on a page without meaning, and the filters that would hide it. No I/O."""

"""What keeps changing on a page without meaning, and the rules that would hide it. No I/O."""

"""Ask a language model about changes, and let its answers decide which alerts go out."""

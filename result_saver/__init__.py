"""Result in, history and alerts out."""

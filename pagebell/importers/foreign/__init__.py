"""What the readers of other monitors' files share."""

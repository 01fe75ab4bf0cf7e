"""Running the history again, to try rules and find noise."""

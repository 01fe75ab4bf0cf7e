"""Send to the services that Apprise knows. Importing it takes most of a second, so that happens late."""

"""The services that Apprise knows. Importing it takes most of a second, so nothing does until it must."""

"""What a user can do, apart from how it is asked for and shown."""

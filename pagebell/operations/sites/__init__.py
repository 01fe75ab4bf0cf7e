"""What a user can do with a site and its pages."""

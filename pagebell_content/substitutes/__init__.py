"""Recognise a page that a site serves in place of the watched one, such as a login form or an error."""

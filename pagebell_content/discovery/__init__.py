"""Read links and sitemaps, and decide which addresses are pages of a site."""

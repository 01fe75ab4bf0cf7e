"""Find the pages of a site: in its robots.txt and sitemaps, and in the links of its pages."""

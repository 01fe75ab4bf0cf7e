"""Report how Pagebell itself is doing."""

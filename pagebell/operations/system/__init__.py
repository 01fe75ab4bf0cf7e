"""How Pagebell itself is doing."""

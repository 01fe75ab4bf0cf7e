"""The release, in the one place that names it."""

VERSION = "0.1.0"
USER_AGENT = f"Mozilla/5.0 (compatible; Pagebell/{VERSION})"

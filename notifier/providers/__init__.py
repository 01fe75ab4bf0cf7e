"""The providers that come with Pagebell. Other packages add theirs through an entry point."""

"""Tell by plain HTTP that a rendered page is unchanged, by repeating the requests that its rendering made."""

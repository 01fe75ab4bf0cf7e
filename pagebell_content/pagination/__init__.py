"""Find the link to the next page, and join the texts of several pages into one."""

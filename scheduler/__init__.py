"""Which checks are due: the cron checker, the sweep for foreign edits, and the reaper."""

"""Decide who receives an alert and when. The scheduler and the saver both use this."""

"""Limit when checks run, so that no site gets too many and none keeps the others waiting."""

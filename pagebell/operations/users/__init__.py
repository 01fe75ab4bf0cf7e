"""Accounts, and what a member may see and write."""

"""Render pages in Chromium. Importing Playwright is slow, so this file imports nothing."""

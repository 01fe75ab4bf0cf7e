"""Run the rounds of sites: visit their pages, weigh the edits that they share, and report."""

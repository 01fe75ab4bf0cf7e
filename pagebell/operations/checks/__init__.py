"""Run checks on request, outside their schedule."""

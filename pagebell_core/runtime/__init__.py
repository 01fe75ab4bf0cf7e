"""Support a running role with its loop, retry delays, a view of the fleet, and child processes."""

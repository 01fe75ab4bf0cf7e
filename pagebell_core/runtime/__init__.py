"""What a running role needs: its loop, retry delays, the fleet and child processes."""

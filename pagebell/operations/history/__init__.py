"""Read a task's past checks and changes, and run them again to try an edit."""

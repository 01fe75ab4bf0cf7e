"""The saver: it turns the results of checks into verdicts, history rows and alerts."""

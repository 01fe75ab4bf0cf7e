"""The operations that the command line, the API, the dashboard and the client share."""

"""Turn an alert into a subject, a text, an HTML page and a webhook body."""

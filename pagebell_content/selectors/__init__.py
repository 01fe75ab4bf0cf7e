"""Parse and run the selector languages: CSS, XPath and JSONPath."""

"""Readers of general file formats: CSV, Excel, JSON, YAML and lists of URLs."""

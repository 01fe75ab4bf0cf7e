"""Recognise a page's format and read its text: HTML, XML, JSON, PDF or plain text."""

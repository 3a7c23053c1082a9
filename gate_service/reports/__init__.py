"""Answers as text, Markdown, JUnit, CSV and HTML."""

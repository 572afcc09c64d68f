"""Feedback as Markdown, in a terminal and in a file."""

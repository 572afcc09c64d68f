"""Scorecards as Markdown, as HTML, in a terminal and ranked."""

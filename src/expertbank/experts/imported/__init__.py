"""Scenarios that were written for another tool, or in a spreadsheet."""

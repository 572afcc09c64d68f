"""Keeping foreign text as text, and secrets inside the process."""

"""Trying the models and the GitHub token, before a run depends on them."""

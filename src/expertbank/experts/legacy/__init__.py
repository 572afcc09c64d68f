"""Experts of the older kind: one JavaScript or Python file that compares two prompts by itself."""

"""Prompts that are strings in source code, or values in a data file. `parts.parts_in` is the way in."""

"""A team's own application as a target. Start at `target.py`."""
